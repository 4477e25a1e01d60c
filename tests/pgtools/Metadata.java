import java.sql.*;
import java.util.*;

/** Prints, for the server at each port, what DatabaseMetaData says: a line of port, call and row for each row. */
public class Metadata {
  static String port;

  public static void main(String[] ports) throws SQLException {
    for (String each : ports) {
      port = each;
      try (Connection connection = DriverManager.getConnection("jdbc:postgresql://127.0.0.1:" + port + "/freshet", "freshet", "")) {
        describe(connection.getMetaData());
        System.out.println(port + "\tsession\t" + connection.getSchema() + " " + connection.getCatalog());
      }
    }
  }

  static void describe(DatabaseMetaData meta) throws SQLException {
    print("schemas", meta.getSchemas(null, "p%"));
    for (String schema : List.of("public", "plant")) {
      print("tables", meta.getTables(null, schema, "%", null));
      print("views", meta.getTables(null, schema, "%", new String[] {"VIEW", "MATERIALIZED VIEW"}));
      print("columns", meta.getColumns(null, schema, "%", "%"));
      print("functions", meta.getFunctions(null, schema, "%"), "SPECIFIC_NAME");
      print("arguments", meta.getFunctionColumns(null, schema, "%", "%"), "SPECIFIC_NAME");
      print("none", meta.getProcedures(null, schema, "%"));
      print("none", meta.getUDTs(null, schema, "%", new int[] {Types.DISTINCT}));
      for (String table : List.of("sensors", "Odd Name")) {
        print("keys", meta.getPrimaryKeys(null, schema, table));
        print("indexes", meta.getIndexInfo(null, schema, table, false, true), "PAGES", "CARDINALITY");
        print("identifiers", meta.getBestRowIdentifier(null, schema, table, DatabaseMetaData.bestRowSession, true));
        print("privileges", meta.getTablePrivileges(null, schema, table));
        print("column privileges", meta.getColumnPrivileges(null, schema, table, "%"));
        print("none", meta.getImportedKeys(null, schema, table));
        print("none", meta.getExportedKeys(null, schema, table));
      }
    }
    print("types", meta.getTypeInfo());
    print("catalogs", meta.getCatalogs());
    System.out.println(port + "\tlimits\t" + meta.getMaxColumnsInIndex() + " " + meta.getSQLKeywords().contains("ilike") + " " + (meta.getMaxTableNameLength() > 0));
  }

  static void print(String call, ResultSet rows, String... leftOut) throws SQLException {
    while (rows.next()) {
      List<String> row = new ArrayList<>();
      for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
        if (!List.of(leftOut).contains(rows.getMetaData().getColumnLabel(i).toUpperCase())) {
          row.add(rows.getString(i));
        }
      }
      System.out.println(port + "\t" + call + "\t" + row);
    }
  }
}
