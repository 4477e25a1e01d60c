import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;

/** Serves Iceberg's own REST catalog on a free loopback port. Arguments: a database file, an S3 endpoint, a warehouse. */
public class ReferenceCatalog {
  public static void main(String[] args) throws Exception {
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.initialize("reference", Map.of(
        "uri", "jdbc:sqlite:" + args[0],
        "clients", "1",
        "jdbc.schema-version", "V1",
        "jdbc.strict-mode", "true",
        "io-impl", "org.apache.iceberg.aws.s3.S3FileIO",
        "s3.endpoint", args[1],
        "s3.path-style-access", "true",
        "warehouse", args[2]));
    ServletContextHandler handler = new ServletContextHandler();
    handler.addServlet(new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
    server.setHandler(handler);
    server.start();
    System.out.println("http://127.0.0.1:" + server.getURI().getPort());
    server.join();
  }
}
