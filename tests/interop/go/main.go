// The scenarios of test_clients.py with amqp091-go.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

const replyTo = "amq.rabbitmq.reply-to"

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func connect() *amqp.Connection {
	for attempt := 0; ; attempt++ {
		urls := os.Args[2:]
		if connection, err := amqp.Dial(urls[attempt%len(urls)]); err == nil {
			return connection
		}
	}
}

func message(number int) amqp.Publishing {
	return amqp.Publishing{Body: []byte(strconv.Itoa(number)), DeliveryMode: amqp.Persistent}
}

func listen(connection *amqp.Connection, queue, label string, heard func(body string)) {
	channel := must(connection.Channel())
	check(channel.Qos(1, 0, false))
	deliveries := must(channel.Consume(queue, "", false, false, false, false, nil))
	go func() {
		for delivery := range deliveries {
			fmt.Println(label, string(delivery.Body))
			if err := delivery.Ack(false); err != nil {
				log.Print(err)
			}
			heard(string(delivery.Body))
		}
	}()
}

func work(connection *amqp.Connection, channel *amqp.Channel) {
	var pending sync.WaitGroup
	pending.Add(20)
	must(channel.QueueDeclare("tasks", true, false, false, false, nil))
	for worker := 0; worker < 2; worker++ {
		listen(connection, "tasks", fmt.Sprint("worker ", worker), func(string) { pending.Done() })
	}
	for task := 0; task < 20; task++ {
		check(channel.Publish("", "tasks", false, false, message(task)))
	}
	pending.Wait()
}

func pubsub(connection *amqp.Connection, channel *amqp.Channel) {
	var pending sync.WaitGroup
	pending.Add(10)
	check(channel.ExchangeDeclare("news", "fanout", false, false, false, false, nil))
	for subscriber := 0; subscriber < 2; subscriber++ {
		queue := must(channel.QueueDeclare("", false, false, true, false, nil)).Name
		check(channel.QueueBind(queue, "", "news", false, nil))
		listen(connection, queue, fmt.Sprint("subscriber ", subscriber), func(string) { pending.Done() })
	}
	for news := 0; news < 5; news++ {
		check(channel.Publish("news", "", false, false, message(news)))
	}
	pending.Wait()
}

func rpc(connection *amqp.Connection, client *amqp.Channel) {
	server := must(connection.Channel())
	must(server.QueueDeclare("squares", false, false, false, false, nil))
	requests := must(server.Consume("squares", "", true, false, false, false, nil))
	go func() {
		for request := range requests {
			number := must(strconv.Atoi(string(request.Body)))
			check(server.Publish("", request.ReplyTo, false, false, message(number*number)))
		}
	}()

	answers := must(client.Consume(replyTo, "", true, false, false, false, nil))
	for number := 0; number < 5; number++ {
		request := message(number)
		request.ReplyTo = replyTo
		check(client.Publish("", "squares", false, false, request))
		fmt.Println("answer", number, string((<-answers).Body))
	}
}

func failover(connection *amqp.Connection, channel *amqp.Channel) {
	heard := make(chan string, 1000)
	prepare := func() {
		check(channel.Confirm(false))
		must(channel.QueueDeclare("orders", true, false, false, false, nil))
		listen(connection, "orders", "received", func(body string) { heard <- body })
	}
	prepare()
	for number := 0; number < 200; {
		confirm, err := channel.PublishWithDeferredConfirm("", "orders", false, false, message(number))
		if err != nil || !confirm.Wait() {
			connection = connect()
			channel = must(connection.Channel())
			prepare()
			continue
		}
		if number++; number == 100 {
			fmt.Println("halfway")
			must(bufio.NewReader(os.Stdin).ReadString('\n'))
		}
	}
	for received := map[string]bool{}; len(received) < 200; {
		received[<-heard] = true
	}
}

func main() {
	scenarios := map[string]func(*amqp.Connection, *amqp.Channel){
		"work": work, "pubsub": pubsub, "rpc": rpc, "failover": failover,
	}
	connection := connect()
	scenarios[os.Args[1]](connection, must(connection.Channel()))
	if !connection.IsClosed() {
		check(connection.Close())
	}
}
