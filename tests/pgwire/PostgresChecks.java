import java.io.StringReader;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;
import org.postgresql.PGConnection;

/** The PostgreSQL JDBC driver against the server at a URL. It fails at the first wrong answer. */
public class PostgresChecks {
    static void check(Object expected, Object actual) {
        if (!Objects.deepEquals(expected, actual)) throw new AssertionError("expected " + expected + ", got " + actual);
    }

    static Object one(Connection c, String sql) throws SQLException {
        try (ResultSet rows = c.createStatement().executeQuery(sql)) {
            rows.next();
            return rows.getObject(1);
        }
    }

    /** The driver turns to named statements and the binary format at the fifth run. */
    static void types(Connection c) throws SQLException {
        c.createStatement().execute("CREATE TABLE t (k SERIAL, b BOOLEAN, n NUMERIC(10,2), d DOUBLE PRECISION, s TEXT, y BYTEA,"
                + " day DATE, ts TIMESTAMP, tz TIMESTAMPTZ, u UUID, list INT[])");
        Object[] values = {true, new BigDecimal("-12.50"), 0.1, "naïve", new byte[] {0, -1}, java.sql.Date.valueOf("2024-02-29"),
            Timestamp.valueOf("2024-02-29 12:34:56.789"), Timestamp.valueOf("2024-07-01 00:00:00"), UUID.randomUUID()};
        PreparedStatement insert = c.prepareStatement("INSERT INTO t VALUES (DEFAULT, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", new String[] {"k"});
        PreparedStatement select = c.prepareStatement("SELECT * FROM t WHERE k = ?");
        for (int k = 1; k <= 7; k++) {
            for (int i = 0; i < values.length; i++) insert.setObject(i + 1, values[i]);
            insert.setObject(10, new int[] {1, k});
            check(1, insert.executeUpdate());
            ResultSet keys = insert.getGeneratedKeys();
            keys.next();
            select.setInt(1, keys.getInt(1));
            ResultSet row = select.executeQuery();
            row.next();
            for (int i = 0; i < values.length; i++) check(values[i], row.getObject(i + 2));
            check(new Integer[] {1, k}, row.getArray("list").getArray());
        }
        c.createStatement().execute("ALTER TABLE t ADD COLUMN more INT");
        check(12, select.executeQuery().getMetaData().getColumnCount());
    }

    static void batches(Connection c) throws Exception {
        c.createStatement().execute("CREATE STREAM s (v INT)");
        c.setAutoCommit(false);
        c.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
        PreparedStatement insert = c.prepareStatement("INSERT INTO s VALUES (?)");
        for (int v = 0; v < 1000; v++) {
            insert.setInt(1, v);
            insert.addBatch();
        }
        check(1000, Arrays.stream(insert.executeBatch()).sum());
        check(2L, c.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY s FROM STDIN", new StringReader("1000\n1001\n")));
        c.rollback(c.setSavepoint());
        c.commit();
        Statement paged = c.createStatement();
        paged.setFetchSize(64);
        int count = 0;
        for (ResultSet rows = paged.executeQuery("SELECT v FROM s ORDER BY v"); rows.next(); ) check(count++, rows.getInt(1));
        check(1002, count);
        c.commit();
    }

    static void push(Connection c, Connection writer) throws SQLException {
        Statement feed = c.createStatement();
        feed.setFetchSize(100);
        ResultSet rows = feed.executeQuery("SELECT count(*) FROM s EMIT CHANGES");
        for (long count = 1002; count < 1005; count++) {
            rows.next();
            check(count, rows.getLong(1));
            writer.createStatement().execute("INSERT INTO s VALUES (0)");
        }
        c.commit();
        check(0L, one(writer, "SELECT count(*) FROM system.subscriptions"));
        feed.setQueryTimeout(1);
        try {
            feed.executeQuery("SELECT v FROM s EMIT CHANGES");
            throw new AssertionError("the query was not cancelled");
        } catch (SQLException e) {
            check("57014", e.getSQLState());
        }
    }

    public static void main(String[] args) throws Exception {
        TimeZone.setDefault(TimeZone.getTimeZone("GMT+05:30"));
        try (Connection c = DriverManager.getConnection(args[0]); Connection other = DriverManager.getConnection(args[0])) {
            check(true, c.isValid(60));
            check(Connection.TRANSACTION_READ_COMMITTED, c.getTransactionIsolation());
            check("1970-01-01 05:30:00+05:30", one(c, "SELECT 'epoch'::timestamptz::text"));
            types(c);
            batches(c);
            push(c, other);
        }
    }
}
