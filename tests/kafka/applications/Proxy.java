package applications;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Stands before the proxied listeners of three brokers on loopback, and treats clients by their ids. */
final class Proxy {
  /** Brokers see the clients whose ids start with this as coming from another host. */
  static final String ON_OTHER_HOST = "node7-";
  /** These clients can lose their route to broker 2. */
  static final String IN_OTHER_ZONE = "east-";

  private final int firstPort;
  private final List<Socket> routes = new CopyOnWriteArrayList<>();
  private volatile boolean isCut;

  /** The ports are those that cluster.sh gives a cluster with this first address. */
  Proxy(String bootstrap) {
    firstPort = Integer.parseInt(bootstrap.split("[:,]")[1]);
    for (int broker = 1; broker <= 3; broker++) {
      int id = broker;
      Stage.spawn(() -> listen(id));
    }
  }

  String bootstrap() {
    return "127.0.0.1:" + (firstPort + 6);
  }

  void cutRoutesToBroker2() throws IOException {
    isCut = true;
    for (Socket route : routes) {
      route.close();
    }
  }

  private void listen(int broker) throws IOException {
    try (var listener = new ServerSocket(firstPort + 5 + broker, 100, InetAddress.getLoopbackAddress())) {
      while (true) {
        Socket client = listener.accept();
        Stage.spawn(() -> forward(client, broker));
      }
    }
  }

  private void forward(Socket client, int broker) {
    try (client) {
      var requests = new DataInputStream(client.getInputStream());
      byte[] first = requests.readNBytes(requests.readInt());
      String header = new String(first, StandardCharsets.ISO_8859_1);
      if (broker == 2 && header.contains(IN_OTHER_ZONE)) {
        routes.add(client);
        if (isCut) {
          return;
        }
      }
      var source = InetAddress.getByName(header.contains(ON_OTHER_HOST) ? "127.0.0.7" : "127.0.0.1");
      try (var server = new Socket(InetAddress.getLoopbackAddress(), firstPort + 2 + broker, source, 0)) {
        var onward = new DataOutputStream(server.getOutputStream());
        onward.writeInt(first.length);
        onward.write(first);
        Stage.spawn(() -> copy(server, client));
        copy(client, server);
      }
    } catch (IOException closed) {
      // The client connects again.
      return;
    }
  }

  private static void copy(Socket from, Socket to) {
    try (to) {
      to.setTcpNoDelay(true);
      from.getInputStream().transferTo(to.getOutputStream());
    } catch (IOException closed) {
      // Closing the other socket passes the end on.
      return;
    }
  }
}
