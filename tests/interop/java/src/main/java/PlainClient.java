import com.rabbitmq.client.Address;
import com.rabbitmq.client.AlreadyClosedException;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.ListAddressResolver;
import com.rabbitmq.client.MessageProperties;
import com.rabbitmq.client.RpcClient;
import com.rabbitmq.client.RpcClientParams;
import com.rabbitmq.client.ShutdownSignalException;
import com.rabbitmq.client.StringRpcServer;
import java.io.IOException;
import java.net.URI;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeoutException;

/** The scenarios of test_clients.py with RabbitMQ's Java client and its automatic recovery. */
public final class PlainClient {
  private final BlockingQueue<String> heard = new LinkedBlockingQueue<>();
  private final Connection connection;
  private final Channel channel;

  private PlainClient(List<Address> addresses) throws Exception {
    var factory = new ConnectionFactory();
    factory.setNetworkRecoveryInterval(200);
    connection = factory.newConnection(new ListAddressResolver(addresses) {
      @Override
      public List<Address> maybeShuffle(List<Address> inOrder) {
        return inOrder;
      }
    });
    channel = connection.createChannel();
  }

  public static void main(String[] arguments) throws Exception {
    var client = new PlainClient(
        Arrays.stream(arguments).skip(1).map(URI::create).map(url -> new Address(url.getHost(), url.getPort())).toList());
    try (var connection = client.connection) {
      switch (arguments[0]) {
        case "work" -> client.work();
        case "pubsub" -> client.pubsub();
        case "rpc" -> client.rpc();
        default -> client.failover();
      }
    }
  }

  private void listen(String queue, String label) throws IOException {
    Channel own = connection.createChannel();
    own.basicQos(1);
    own.basicConsume(queue, false, (tag, delivery) -> {
      String body = new String(delivery.getBody());
      System.out.println(label + " " + body);
      try {
        own.basicAck(delivery.getEnvelope().getDeliveryTag(), false);
      } catch (AlreadyClosedException | IOException lost) {
        System.err.println(lost);
      }
      heard.add(queue + " " + body);
    }, tag -> {});
  }

  private void publish(String exchange, String key, int number) throws IOException {
    channel.basicPublish(exchange, key, MessageProperties.PERSISTENT_BASIC, String.valueOf(number).getBytes());
  }

  private void waitFor(int count) throws InterruptedException {
    var distinct = new HashSet<String>();
    while (distinct.size() < count) distinct.add(heard.take());
  }

  private void work() throws Exception {
    channel.queueDeclare("tasks", true, false, false, null);
    for (int worker = 0; worker < 2; worker++) listen("tasks", "worker " + worker);
    for (int task = 0; task < 20; task++) publish("", "tasks", task);
    waitFor(20);
  }

  private void pubsub() throws Exception {
    channel.exchangeDeclare("news", "fanout");
    for (int subscriber = 0; subscriber < 2; subscriber++) {
      String queue = channel.queueDeclare().getQueue();
      channel.queueBind(queue, "news", "");
      listen(queue, "subscriber " + subscriber);
    }
    for (int news = 0; news < 5; news++) publish("news", "", news);
    waitFor(10);
  }

  private void rpc() throws Exception {
    channel.queueDeclare("squares", true, false, false, null);
    var server = new StringRpcServer(connection.createChannel(), "squares") {
      @Override
      public String handleStringCall(String request) {
        return String.valueOf(Integer.parseInt(request) * Integer.parseInt(request));
      }
    };
    CompletableFuture.runAsync(() -> {
      try {
        server.mainloop();
      } catch (IOException failure) {
        System.err.println(failure);
      }
    });
    var client = new RpcClient(new RpcClientParams().channel(channel).exchange("").routingKey("squares"));
    for (int number = 0; number < 5; number++) {
      System.out.println("answer " + number + " " + client.stringCall(String.valueOf(number)));
    }
  }

  private boolean publishSafely(int number) throws InterruptedException {
    try {
      publish("", "orders", number);
      return channel.waitForConfirms(5000);
    } catch (IOException | ShutdownSignalException | TimeoutException | IllegalStateException lost) {
      return false;
    }
  }

  private void failover() throws Exception {
    channel.confirmSelect();
    channel.queueDeclare("orders", true, false, false, null);
    listen("orders", "received");
    for (int number = 0; number < 200; number++) {
      while (!publishSafely(number)) Thread.sleep(100);
      if (number != 99) continue;
      System.out.println("halfway");
      System.in.read();
    }
    waitFor(200);
  }
}
