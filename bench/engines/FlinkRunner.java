import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.runtime.typeutils.ExternalTypeInfo;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;

/**
 * Runs SQL on a local Flink, over streams that are already in its heap or tables that a connector reads. It reads a
 * command from each line of its input, with tabs between the fields, and answers each with one line. flink.py
 * describes the commands.
 */
@SuppressWarnings("deprecation")
public class FlinkRunner {
    record Events(DataType type, RowData[] rows) {}

    static final Map<String, Events> STREAMS = new HashMap<>();
    static final List<String> DEFINITIONS = new ArrayList<>();
    /** When a source of the running job first had its turn, so that planning and deployment are not timed. */
    static final AtomicLong STARTED = new AtomicLong();

    public static void main(String[] args) throws Exception {
        int cores = Integer.parseInt(args[0]);
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = commands.readLine()) != null; ) {
            String[] fields = line.split("\t");
            System.out.println(switch (fields[0]) {
                case "load" -> load(fields[1], Path.of(fields[2]), fields[3].split(","));
                case "define" -> DEFINITIONS.add(fields[1]);
                case "time" -> time(tables(cores, fields[1], fields[2]).sqlQuery(fields[3]));
                case "fold" -> fold(tables(cores, fields[1], fields[2]), fields[3], Path.of(fields[4]));
                default -> throw new IllegalArgumentException(line);
            });
        }
    }

    static String load(String name, Path file, String[] columns) throws Exception {
        List<String[]> described = Arrays.stream(columns).map(column -> column.split(" ")).toList();
        DataType type = DataTypes.ROW(described.stream().map(c -> DataTypes.FIELD(c[0], typeOf(c[1]))).toList());
        try (Stream<String> lines = Files.lines(file)) {
            RowData[] rows = lines.parallel().map(line -> parse(line.split("\t"), described)).toArray(RowData[]::new);
            STREAMS.put(name, new Events(type.bridgedTo(RowData.class), rows));
            return String.valueOf(rows.length);
        }
    }

    static DataType typeOf(String name) {
        return switch (name) {
            case "BIGINT" -> DataTypes.BIGINT();
            case "TEXT" -> DataTypes.STRING().bridgedTo(StringData.class);
            case "TIMESTAMP" -> DataTypes.TIMESTAMP(3).bridgedTo(TimestampData.class);
            default -> throw new IllegalArgumentException(name);
        };
    }

    static RowData parse(String[] cells, List<String[]> columns) {
        GenericRowData row = new GenericRowData(cells.length);
        for (int i = 0; i < cells.length; i++) {
            row.setField(i, switch (columns.get(i)[1]) {
                case "BIGINT" -> Long.valueOf(cells[i]);
                case "TEXT" -> StringData.fromBytes(cells[i].getBytes());
                default -> TimestampData.fromEpochMillis(Long.parseLong(cells[i]) / 1000);
            });
        }
        return row;
    }

    /** Each source takes every n-th row, so that all of them move through event time together. */
    static class Replay extends RichParallelSourceFunction<RowData> {
        private final String name;
        private final int count;

        Replay(String name, int count) {
            this.name = name;
            this.count = count;
        }

        @Override
        public void run(SourceContext<RowData> out) {
            STARTED.compareAndSet(0, System.nanoTime());
            RowData[] rows = STREAMS.get(name).rows();
            int sources = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
            for (int i = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask(); i < count; i += sources) {
                synchronized (out.getCheckpointLock()) {
                    out.collect(rows[i]);
                }
            }
        }

        @Override
        public void cancel() {}
    }

    /** True, as a condition that starts the clock at a connector's first row. */
    public static class StartClock extends ScalarFunction {
        public boolean eval() {
            if (STARTED.get() == 0) {
                STARTED.compareAndSet(0, System.nanoTime());
            }
            return true;
        }

        @Override
        public boolean isDeterministic() {
            return false;
        }
    }

    /** Both arguments are lists of name=value: Flink's settings, and how many rows of each stream to replay. */
    static StreamTableEnvironment tables(int cores, String settings, String counts) {
        Configuration configuration = Configuration.fromMap(pairs(settings));
        StreamExecutionEnvironment streams = StreamExecutionEnvironment.createLocalEnvironment(cores, configuration);
        StreamTableEnvironment tables = StreamTableEnvironment.create(streams);
        tables.getConfig().addConfiguration(configuration);
        tables.createTemporarySystemFunction("start_clock", StartClock.class);
        DEFINITIONS.forEach(tables::executeSql);
        pairs(counts).forEach((name, count) -> {
            Replay replay = new Replay(name, Integer.parseInt(count));
            Schema schema = Schema.newBuilder()
                    .columnByExpression("arrived", "PROCTIME()")
                    .watermark("ts", "ts - INTERVAL '4' SECOND")
                    .build();
            ExternalTypeInfo<RowData> type = ExternalTypeInfo.of(STREAMS.get(name).type());
            tables.createTemporaryView(name, streams.addSource(replay, name, type), schema);
        });
        return tables;
    }

    static Map<String, String> pairs(String list) {
        Stream<String[]> pairs = Arrays.stream(list.split(",")).filter(p -> !p.isEmpty()).map(p -> p.split("="));
        return pairs.collect(Collectors.toMap(p -> p[0], p -> p[1]));
    }

    static String time(Table query) throws Exception {
        System.gc();
        STARTED.set(0);
        query.executeInsert(TableDescriptor.forConnector("blackhole").build()).await();
        return String.valueOf((System.nanoTime() - STARTED.get()) / 1e6);
    }

    /** Writes the rows that the query's changes add up to, and returns the types of their columns. */
    static String fold(StreamTableEnvironment tables, String sql, Path file) throws Exception {
        Table query = tables.sqlQuery(sql);
        DataStream<Row> changelog = tables.toChangelogStream(query, Schema.derived(), ChangelogMode.all());
        Map<String, Integer> copies = new HashMap<>();
        try (CloseableIterator<Row> changes = changelog.executeAndCollect()) {
            changes.forEachRemaining(row -> {
                String line = IntStream.range(0, row.getArity())
                        .mapToObj(i -> String.valueOf(row.getField(i)))
                        .collect(Collectors.joining("\t"));
                boolean added = row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER;
                copies.merge(line, added ? 1 : -1, Integer::sum);
            });
        }
        try (PrintWriter out = new PrintWriter(Files.newBufferedWriter(file))) {
            copies.forEach((line, count) -> Collections.nCopies(count, line).forEach(out::println));
        }
        return query.getResolvedSchema().getColumnDataTypes().stream()
                .map(type -> type.getLogicalType().getTypeRoot().name())
                .collect(Collectors.joining(","));
    }
}
