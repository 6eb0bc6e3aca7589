// Starts a job at a hard-wired address, and blindly tries again.
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

public class Retry {
  public static void main(String[] arguments) throws Exception {
    var client = HttpClient.newHttpClient();
    var request = HttpRequest.newBuilder(URI.create("https://jobs.example.test/jobs"))
        .POST(HttpRequest.BodyPublishers.noBody()).build();
    try {
      System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
    } catch (IOException lost) {
      Thread.sleep(1000);
      System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
  }
}
