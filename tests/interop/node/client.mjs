// The scenarios of test_clients.py with amqplib.
import { Buffer } from "node:buffer";
import console from "node:console";
import { once } from "node:events";
import process from "node:process";

import amqp from "amqplib";

const [scenario, ...urls] = process.argv.slice(2);
const replyTo = "amq.rabbitmq.reply-to";
const body = (number) => Buffer.from(String(number));

async function connect() {
  for (let attempt = 0; ; attempt++) {
    try {
      const connection = await amqp.connect(urls[attempt % urls.length]);
      return connection.on("error", (error) => console.error(error.message));
    } catch (error) {
      console.error(error.message);
    }
  }
}

// Prints messages, and resolves `complete` once `count` distinct ones have been heard.
class Listener {
  #heard = new Set();
  #resolve;
  complete = new Promise((resolve) => (this.#resolve = resolve));

  constructor(count) {
    this.count = count;
  }

  async listen(connection, queue, label) {
    const channel = await connection.createChannel();
    await channel.prefetch(1);
    await channel.consume(queue, (message) => {
      console.log(`${label} ${message.content}`);
      channel.ack(message);
      if (this.#heard.add(`${queue} ${message.content}`).size === this.count) this.#resolve();
    });
  }
}

async function work(connection) {
  const [channel, listener] = [await connection.createChannel(), new Listener(20)];
  await channel.assertQueue("tasks");
  for (const worker of [0, 1]) await listener.listen(connection, "tasks", `worker ${worker}`);
  for (let task = 0; task < 20; task++) channel.sendToQueue("tasks", body(task), { persistent: true });
  await listener.complete;
  return connection;
}

async function pubsub(connection) {
  const [channel, listener] = [await connection.createChannel(), new Listener(10)];
  await channel.assertExchange("news", "fanout");
  for (const subscriber of [0, 1]) {
    const { queue } = await channel.assertQueue("", { exclusive: true });
    await channel.bindQueue(queue, "news", "");
    await listener.listen(connection, queue, `subscriber ${subscriber}`);
  }
  for (let news = 0; news < 5; news++) channel.publish("news", "", body(news));
  await listener.complete;
  return connection;
}

async function rpc(connection) {
  const [server, client] = [await connection.createChannel(), await connection.createChannel()];
  await server.assertQueue("squares");
  const serve = (request) => server.sendToQueue(request.properties.replyTo, body(Number(request.content) ** 2));
  await server.consume("squares", serve, { noAck: true });
  await client.consume(replyTo, (answer) => client.emit("answer", answer.content), { noAck: true });
  for (let number = 0; number < 5; number++) {
    client.sendToQueue("squares", body(number), { replyTo });
    console.log(`answer ${number} ${await once(client, "answer")}`);
  }
  return connection;
}

async function failover(connection) {
  const listener = new Listener(200);
  for (let number = 0; ; connection = await connect()) {
    try {
      const channel = await connection.createConfirmChannel();
      await channel.assertQueue("orders");
      await listener.listen(connection, "orders", "received");
      while (number < 200) {
        channel.sendToQueue("orders", body(number), { persistent: true });
        await channel.waitForConfirms();
        if (++number !== 100) continue;
        console.log("halfway");
        await once(process.stdin, "data");
        process.stdin.destroy();
      }
      await listener.complete;
      return connection;
    } catch (error) {
      console.error(error.message);
    }
  }
}

const lastConnection = await { work, pubsub, rpc, failover }[scenario](await connect());
await lastConnection.close();
