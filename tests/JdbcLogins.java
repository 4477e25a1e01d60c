import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;

/** Prints, for each URL among its arguments, the user that it logs in as, or "refused". */
public class JdbcLogins {
  public static void main(String[] urls) {
    for (String url : urls) {
      try (Connection connection = DriverManager.getConnection(url);
          ResultSet rows = connection.createStatement().executeQuery("SELECT current_user")) {
        rows.next();
        System.out.println(rows.getString(1));
      } catch (Exception failure) {
        System.out.println(isRefusal(failure) ? "refused" : failure);
      }
    }
    // After a failure the driver's threads would keep the process alive.
    System.exit(0);
  }

  static boolean isRefusal(Throwable failure) {
    return failure != null && (failure.toString().contains("UNAUTHENTICATED") || isRefusal(failure.getCause()));
  }
}
