import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** Does what a JDBC tool does against the empty server at the URL in its one argument. */
public class JdbcChecks {
  static final Timestamp TIME = Timestamp.valueOf("2024-02-29 12:34:56.789");

  public static void main(String[] args) {
    // After a failure the driver's threads would keep the process alive.
    try (Connection connection = DriverManager.getConnection(args[0], "anyone", "anything")) {
      write(connection);
      read(connection);
      browse(connection.getMetaData());
      documents(connection);
      navigate(connection);
      subscribe(connection, args[0]);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  static void write(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      check(false, statement.execute(
          "CREATE TABLE readings (sensor INT PRIMARY KEY, ts TIMESTAMP, price NUMERIC(10,2), note TEXT)"));
      check(1, statement.executeUpdate("INSERT INTO readings (sensor) VALUES (0)"));
    }
    try (PreparedStatement insert = connection.prepareStatement("INSERT INTO readings VALUES (?, ?, ?, ?)")) {
      for (int sensor = 1; sensor <= 3; sensor++) {
        insert.setInt(1, sensor);
        insert.setTimestamp(2, TIME);
        insert.setBigDecimal(3, new BigDecimal("12.50"));
        insert.setString(4, "n" + sensor);
        insert.addBatch();
      }
      insert.executeBatch();
    }
  }

  static void documents(Connection connection) throws SQLException {
    UUID id = UUID.fromString("f47ac10b-58cc-4372-a567-0e02b2c3d479");
    try (Statement statement = connection.createStatement()) {
      statement.execute("CREATE TABLE devices (id UUID, config JSONB, wakes TIME, ports INT[])");
    }
    try (PreparedStatement insert = connection.prepareStatement("INSERT INTO devices VALUES (?, ?, '06:30', '{80,443}')")) {
      insert.setString(1, id.toString());
      insert.setString(2, "{\"on\":true}");
      check(1, insert.executeUpdate());
    }
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("SELECT * FROM devices")) {
      check(true, rows.next());
      ByteBuffer bytes = ByteBuffer.wrap(rows.getBytes(1));
      check(id, new UUID(bytes.getLong(), bytes.getLong()));
      check("{\"on\": true}", rows.getString(2));
      check("06:30:00", rows.getTime(3).toString());
      check(List.of(80, 443), List.of((Object[]) rows.getArray(4).getArray()));
    }
  }

  static void read(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      check(List.of("4"), column(statement.executeQuery("SELECT count(*) AS n FROM readings"), "n"));
    }
    try (PreparedStatement query = connection.prepareStatement("SELECT * FROM readings WHERE sensor = ? AND ts = ?")) {
      query.setInt(1, 2);
      query.setTimestamp(2, TIME);
      try (ResultSet rows = query.executeQuery()) {
        check(true, rows.next());
        check(TIME, rows.getTimestamp("ts"));
        check(new BigDecimal("12.50"), rows.getBigDecimal("price"));
        check(2, rows.getMetaData().getScale(3));
        check("n2", rows.getString("note"));
        check(false, rows.next());
      }
    }
  }

  static void browse(DatabaseMetaData metadata) throws Exception {
    check("Freshet", metadata.getDatabaseProductName());
    check(List.of("readings"), column(metadata.getTables(null, null, "%", new String[] {"TABLE"}), "TABLE_NAME"));
    check(List.of("sensor", "ts", "price", "note"),
        column(metadata.getColumns(null, "public", "readings", "%"), "COLUMN_NAME"));
    check(List.of("sensor"), column(metadata.getPrimaryKeys(null, "public", "readings"), "column_name"));
    check(List.of(), column(metadata.getImportedKeys(null, "public", "readings"), "pk_table_name"));
    // Each of these throws if the server left out its key, or gave it another type.
    for (Method question : DatabaseMetaData.class.getMethods()) {
      Class<?> answer = question.getReturnType();
      if (question.getParameterCount() == 0 && (answer.isPrimitive() || answer == String.class)) {
        question.invoke(metadata);
      }
    }
  }

  /** The calls with which DBeaver fills its tree, and Tableau its list of tables. */
  static void navigate(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute("CREATE VIEW cheap AS SELECT sensor FROM readings WHERE price < 1");
      check(true, statement.execute("EXPLAIN SELECT * FROM cheap"));
      check(false, column(statement.getResultSet(), "plan").isEmpty());
    }
    DatabaseMetaData metadata = connection.getMetaData();
    check(true, connection.isValid(1));
    check(List.of("freshet"), column(metadata.getCatalogs(), "TABLE_CAT"));
    check(List.of("information_schema", "public", "system"), column(metadata.getSchemas(), "TABLE_SCHEM"));
    check(List.of("public"), column(metadata.getSchemas("freshet", "p%"), "TABLE_SCHEM"));
    check(List.of("SYSTEM TABLE", "TABLE", "VIEW"), column(metadata.getTableTypes(), "TABLE_TYPE"));
    check(List.of("VIEW", "TABLE", "TABLE"), column(metadata.getTables("freshet", "public", "%", null), "TABLE_TYPE"));
    check(List.of("NO", "YES", "YES", "YES"), column(metadata.getColumns("freshet", "public", "readings", null), "IS_NULLABLE"));
    check(List.of("2"), column(metadata.getColumns(null, null, "readings", "price"), "DECIMAL_DIGITS"));
    check(4, column(metadata.getColumns(null, "public", "devices", "%"), "TYPE_NAME").size());
    check(true, column(metadata.getColumns(null, null, null, null), "TABLE_NAME").contains("columns"));
    for (ResultSet none : List.of(
        metadata.getExportedKeys(null, "public", "readings"),
        metadata.getCrossReference(null, "public", "readings", null, "public", "devices"),
        metadata.getPrimaryKeys(null, "public", "cheap"),
        metadata.getIndexInfo(null, "public", "readings", false, true),
        metadata.getProcedures(null, null, "%"))) {
      check(false, none.next());
      none.close();
    }
    try (PreparedStatement query = connection.prepareStatement("SELECT price AS p FROM readings WHERE 1 = 0")) {
      check("p", query.getMetaData().getColumnLabel(1));
      check(Types.DECIMAL, query.getMetaData().getColumnType(1));
      check(10, query.getMetaData().getPrecision(1));
    }
    try (Statement statement = connection.createStatement()) {
      statement.executeQuery("SELECT sensro FROM readings");
      throw new AssertionError("a misspelt column was accepted");
    } catch (SQLException failure) {
      check(true, failure.getMessage().contains("did you mean"));
    }
  }

  static void subscribe(Connection reader, String url) throws SQLException {
    try (Connection writer = DriverManager.getConnection(url);
        Statement feed = reader.createStatement();
        ResultSet changes = feed.executeQuery("SELECT count(*) AS n FROM devices EMIT CHANGES")) {
      check(true, changes.next());
      check(1, writer.createStatement().executeUpdate("INSERT INTO devices (wakes) VALUES ('07:00')"));
      check(true, changes.next());
      check("upsert 2", changes.getString("_op") + " " + changes.getLong("n"));
    }
  }

  static List<String> column(ResultSet rows, String name) throws SQLException {
    try (rows) {
      List<String> values = new ArrayList<>();
      while (rows.next()) {
        values.add(rows.getString(name));
      }
      return values;
    }
  }

  static void check(Object expected, Object actual) {
    if (!expected.equals(actual)) {
      throw new AssertionError("expected " + expected + " but got " + actual);
    }
  }
}
