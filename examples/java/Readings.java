import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

/** Writes a batch of readings and reads their mean back through JDBC. */
public class Readings {
    public static void main(String[] args) throws SQLException {
        String server = System.getenv().getOrDefault("FRESHET_SERVER", "grpc://127.0.0.1:8815");
        String url = server.replace("grpc", "jdbc:arrow-flight-sql") + "?useEncryption=false";
        try (Connection freshet = DriverManager.getConnection(url);
                PreparedStatement insert = freshet.prepareStatement("INSERT INTO readings VALUES (now(), ?, ?)");
                PreparedStatement mean = freshet.prepareStatement("SELECT avg(val) FROM readings WHERE sid = ?")) {
            for (double value : new double[] {50, 51}) {
                insert.setInt(1, 5);
                insert.setDouble(2, value);
                insert.addBatch();
            }
            insert.executeBatch();
            mean.setInt(1, 5);
            try (ResultSet rows = mean.executeQuery()) {
                rows.next();
                System.out.println("sensor 5 averages " + rows.getDouble(1));
            }
        }
    }
}
