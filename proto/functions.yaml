# Written by `make generate` from exec/function and exec/aggregate.
urn: extension:freshet:functions
scalar_functions:
  - name: "row_count"
    description: "A count for the LIMIT or OFFSET that it names, and an error if it is negative."
    impls:
      - {args: [{value: "i64"}, {value: "string"}], return: "i64"}
  - name: "num_nulls"
    description: "How many of the arguments are NULL."
    impls:
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "i32"}
  - name: "num_nonnulls"
    description: "How many of the arguments are not NULL."
    impls:
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "i32"}
  - name: "add"
    description: "The sum. An integer added to a date counts days."
    impls:
      - {args: [{value: "precision_timestamp<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "date"}, {value: "i64"}], return: "date"}
      - {args: [{value: "i64"}, {value: "date"}], return: "date"}
      - {args: [{value: "precision_time<6>"}, {value: "interval_compound<6>"}], return: "precision_time<6>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_time<6>"}], return: "precision_time<6>"}
      - {args: [{value: "date"}, {value: "precision_time<6>"}], return: "precision_timestamp<6>"}
      - {args: [{value: "precision_time<6>"}, {value: "date"}], return: "precision_timestamp<6>"}
      - {args: [{value: "interval_compound<6>"}, {value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "subtract"
    description: "The difference: days between dates, and an interval, rounded to microseconds, between timestamps."
    impls:
      - {args: [{value: "precision_timestamp<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "date"}, {value: "i64"}], return: "date"}
      - {args: [{value: "interval_compound<6>"}, {value: "interval_compound<6>"}], return: "interval_compound<6>"}
      - {args: [{value: "date"}, {value: "date"}], return: "i32"}
      - {args: [{value: "precision_timestamp<T>"}, {value: "precision_timestamp<T>"}], return: "interval_compound<6>"}
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "precision_timestamp_tz<T>"}], return: "interval_compound<6>"}
      - {args: [{value: "precision_time<6>"}, {value: "interval_compound<6>"}], return: "precision_time<6>"}
      - {args: [{value: "precision_time<6>"}, {value: "precision_time<6>"}], return: "interval_compound<6>"}
  - name: "multiply"
    description: "The product. That of decimals has the sum of their scales."
    impls:
      - {args: [{value: "interval_compound<6>"}, {value: "fp64"}], return: "interval_compound<6>"}
      - {args: [{value: "fp64"}, {value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "divide"
    description: "The quotient: cut toward zero for integers, and rounded to 12 decimals for decimals, or to 9 where 38 digits leave no room."
    impls:
      - {args: [{value: "interval_compound<6>"}, {value: "fp64"}], return: "interval_compound<6>"}
  - name: "modulus"
    description: "The remainder, with the sign of the dividend."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "negate"
    description: "The value with the other sign."
    impls:
      - {args: [{value: "decimal<P,S>"}], return: "decimal<P,S>"}
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "positive"
    description: "The value itself."
    impls:
      - {args: [{value: "i16"}], return: "i16"}
      - {args: [{value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}], return: "i64"}
      - {args: [{value: "fp32"}], return: "fp32"}
      - {args: [{value: "fp64"}], return: "fp64"}
      - {args: [{value: "decimal<P,S>"}], return: "decimal<P,S>"}
  - name: "round"
    description: "The nearest whole number, or the nearest with that many decimals. Halves go away from zero, except that a float with no count of decimals goes to the even neighbor."
    impls:
      - {args: [{value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}], return: "i64"}
  - name: "trunc"
    description: "The value cut toward zero, to a whole number or to that many decimals."
    impls:
      - {args: [{value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}], return: "i64"}
      - {args: [{value: "fp64"}], return: "fp64"}
      - {args: [{value: "decimal<P,S>"}], return: "precision = min(P - S + 1, 38)\ndecimal<precision,0>"}
      - {args: [{value: "fp64"}, {value: "i64"}], return: "fp64"}
      - {args: [{value: "decimal<P,S>"}, {value: "i64"}], return: "precision = min(P + 1, 38)\ndecimal<precision,S>"}
  - name: "floor"
    description: "The nearest whole number at or below."
    impls:
      - {args: [{value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}], return: "i64"}
  - name: "ceil"
    description: "The nearest whole number at or above."
    impls:
      - {args: [{value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}], return: "i64"}
  - name: "cbrt"
    description: "The cube root."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "log"
    description: "The logarithm to base 10, or to the base given first."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "erf"
    description: "The error function."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "erfc"
    description: "1 - erf, without its loss of digits."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "gamma"
    description: "The gamma function."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "lgamma"
    description: "The natural logarithm of gamma's magnitude."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "is_finite"
    description: "Whether a float is neither NaN nor infinite. Every date, timestamp and interval is finite."
    impls:
      - {args: [{value: "precision_timestamp_tz<T>"}], return: "boolean"}
      - {args: [{value: "precision_timestamp<T>"}], return: "boolean"}
      - {args: [{value: "date"}], return: "boolean"}
      - {args: [{value: "interval_compound<6>"}], return: "boolean"}
  - name: "div"
    description: "The quotient, cut toward zero to a whole number."
    impls:
      - {args: [{value: "i64"}, {value: "i64"}], return: "decimal<19,0>"}
      - {args: [{value: "decimal<P,S>"}, {value: "decimal<P,S>"}], return: "precision = min(P - S + 2, 38)\ndecimal<precision,0>"}
  - name: "gcd"
    description: "The greatest common divisor."
    impls:
      - {args: [{value: "i32"}, {value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "decimal<P,S>"}, {value: "decimal<P,S>"}], return: "precision = min(P + 1, 38)\ndecimal<precision,S>"}
  - name: "lcm"
    description: "The least common multiple."
    impls:
      - {args: [{value: "i32"}, {value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "decimal<P,S>"}, {value: "decimal<P,S>"}], return: "precision = min(P + 28, 38)\ndecimal<precision,S>"}
  - name: "factorial"
    description: "The product of the numbers up to n, which is at most 33."
    impls:
      - {args: [{value: "i64"}], return: "decimal<38,0>"}
  - name: "scale"
    description: "The decimals of the value's type."
    impls:
      - {args: [{value: "decimal<P,S>"}], return: "i32"}
  - name: "min_scale"
    description: "The fewest decimals that hold the value."
    impls:
      - {args: [{value: "decimal<P,S>"}], return: "i32"}
  - name: "width_bucket"
    description: "Which of n equal buckets between two bounds holds a value, from 1; 0 or n + 1 outside them. Or how many of an ascending array's bounds it has reached."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}, {value: "fp64"}, {value: "i32"}], return: "i32"}
      - {args: [{value: "decimal<P,S>"}, {value: "decimal<P,S>"}, {value: "decimal<P,S>"}, {value: "i32"}], return: "i32"}
      - {args: [{value: "any1"}, {value: "list<any1>"}], return: "i32"}
  - name: "random"
    description: "A new number for each row: from 0 up to 1, or from one integer to another, both included."
    impls:
      - {args: [], return: "fp64"}
      - {args: [{value: "i32"}, {value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}, {value: "i64"}], return: "i64"}
  - name: "random_normal"
    description: "A new number for each row, from the normal distribution of a mean, or 0, and a deviation, or 1."
    impls:
      - {args: [], return: "fp64"}
      - {args: [{value: "fp64"}], return: "fp64"}
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "cot"
    description: "The cotangent of radians."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "sind"
    description: "The sine of degrees."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "cosd"
    description: "The cosine of degrees."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "tand"
    description: "The tangent of degrees."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "cotd"
    description: "The cotangent of degrees."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "asind"
    description: "The inverse sine, in degrees."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "acosd"
    description: "The inverse cosine, in degrees."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "atand"
    description: "The inverse tangent, in degrees."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
  - name: "atan2d"
    description: "atan2, in degrees."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "pi"
    description: "The ratio of a circle to its diameter."
    impls:
      - {args: [], return: "fp64"}
  - name: "time_bucket"
    description: "The start of the bucket that holds a time. Buckets count from Monday 2000-01-03, or for months from January 2000, unless an origin or an offset follows; of an origin for months, only the month counts. A timestamptz is bucketed in UTC unless a time zone is named, and then an hour that daylight saving repeats has buckets of its own."
    impls:
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}, {value: "string"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}, {value: "string"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}, {value: "string"}, {value: "interval_compound<6>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}, {value: "string"}, {value: "precision_timestamp_tz<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp<T>"}, {value: "precision_timestamp<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "date"}], return: "date"}
      - {args: [{value: "interval_compound<6>"}, {value: "date"}, {value: "date"}], return: "date"}
      - {args: [{value: "interval_compound<6>"}, {value: "date"}, {value: "interval_compound<6>"}], return: "date"}
      - {args: [{value: "i64"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}], return: "i64"}
  - name: "date_bin"
    description: "The start of the bucket that holds a time, counting from an origin."
    impls:
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp<T>"}, {value: "precision_timestamp<T>"}], return: "precision_timestamp<T>"}
  - name: "date_trunc"
    description: "The start of the microsecond, millisecond, second, minute, hour, day, week, month, quarter, year, decade, century or millennium, in the session's time zone unless one is named."
    impls:
      - {args: [{value: "string"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "string"}, {value: "precision_timestamp_tz<T>"}, {value: "string"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "string"}, {value: "precision_timestamp<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "string"}, {value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "interpolate_between"
    description: "For the arguments (t, t0, y0, t1, y1), the value at time t on the line through (t0, y0) and (t1, y1), or y0 if those times are equal. Integers round half away from zero. Gap fill's `interpolate` calls it."
    impls:
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "i64"}, {value: "i64"}, {value: "fp64"}, {value: "i64"}, {value: "fp64"}], return: "fp64"}
      - {args: [{value: "precision_timestamp<T>"}, {value: "precision_timestamp<T>"}, {value: "i64"}, {value: "precision_timestamp<T>"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "precision_timestamp<T>"}, {value: "precision_timestamp<T>"}, {value: "fp64"}, {value: "precision_timestamp<T>"}, {value: "fp64"}], return: "fp64"}
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "precision_timestamp_tz<T>"}, {value: "i64"}, {value: "precision_timestamp_tz<T>"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "precision_timestamp_tz<T>"}, {value: "fp64"}, {value: "precision_timestamp_tz<T>"}, {value: "fp64"}], return: "fp64"}
  - name: "extract"
    description: "A field: any unit of date_trunc, or epoch, dow, isodow, doy, isoyear, julian, timezone, timezone_hour or timezone_minute."
    impls:
      - {args: [{value: "string"}, {value: "precision_timestamp_tz<T>"}], return: "fp64"}
      - {args: [{value: "string"}, {value: "precision_timestamp<T>"}], return: "fp64"}
      - {args: [{value: "string"}, {value: "precision_time<6>"}], return: "fp64"}
      - {args: [{value: "string"}, {value: "interval_compound<6>"}], return: "fp64"}
  - name: "timezone"
    description: "The wall clock in a zone at an instant, or the instant at which it shows a timestamp. An interval is an offset from UTC."
    impls:
      - {args: [{value: "string"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "string"}, {value: "precision_timestamp<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "precision_timestamp_tz<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "precision_timestamp<T>"}], return: "precision_timestamp_tz<T>"}
  - name: "date"
    description: "The day of a timestamp."
    impls:
      - {args: [{value: "precision_timestamp<T>"}], return: "date"}
      - {args: [{value: "precision_timestamp_tz<T>"}], return: "date"}
      - {args: [{value: "string"}], return: "date"}
  - name: "date_add"
    description: "An instant plus an interval, whose days and months go by a named zone's wall clock."
    impls:
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "interval_compound<6>"}, {value: "string"}], return: "precision_timestamp_tz<T>"}
  - name: "date_subtract"
    description: "An instant less an interval, whose days and months go by a named zone's wall clock."
    impls:
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "interval_compound<6>"}, {value: "string"}], return: "precision_timestamp_tz<T>"}
  - name: "make_date"
    description: "The date of a year, month and day."
    impls:
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}], return: "date"}
  - name: "make_time"
    description: "The time of an hour, minute and second."
    impls:
      - {args: [{value: "i64"}, {value: "i64"}, {value: "fp64"}], return: "precision_time<6>"}
  - name: "make_timestamp"
    description: "The timestamp of a year, month, day, hour, minute and second."
    impls:
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "fp64"}], return: "precision_timestamp<6>"}
  - name: "make_timestamptz"
    description: "The instant at which the session's wall clock, or a named zone's, shows those parts."
    impls:
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "fp64"}], return: "precision_timestamp_tz<6>"}
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "fp64"}, {value: "string"}], return: "precision_timestamp_tz<6>"}
  - name: "overlaps"
    description: "Whether two periods share a moment. Each is a start and an end that it stops short of, or a start and a length."
    impls:
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "precision_timestamp_tz<T>"}, {value: "precision_timestamp_tz<T>"}, {value: "precision_timestamp_tz<T>"}], return: "boolean"}
      - {args: [{value: "precision_timestamp<T>"}, {value: "precision_timestamp<T>"}, {value: "precision_timestamp<T>"}, {value: "precision_timestamp<T>"}], return: "boolean"}
      - {args: [{value: "precision_time<6>"}, {value: "precision_time<6>"}, {value: "precision_time<6>"}, {value: "precision_time<6>"}], return: "boolean"}
  - name: "round_seconds"
    description: "A time with so many decimals of a second, which is what a cast to timestamp(p) gives."
    impls:
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "i64"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "precision_timestamp<T>"}, {value: "i64"}], return: "precision_timestamp<T>"}
      - {args: [{value: "precision_time<6>"}, {value: "i64"}], return: "precision_time<6>"}
  - name: "age"
    description: "The first time less the second, in years, months and days of the calendar. With one time, from it to the start of today."
    impls:
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "precision_timestamp_tz<T>"}], return: "interval_compound<6>"}
      - {args: [{value: "precision_timestamp<T>"}, {value: "precision_timestamp<T>"}], return: "interval_compound<6>"}
      - {args: [{value: "precision_timestamp_tz<T>"}], return: "interval_compound<6>"}
      - {args: [{value: "precision_timestamp<T>"}], return: "interval_compound<6>"}
  - name: "justify_hours"
    description: "With each 24 hours as a day."
    impls:
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "justify_days"
    description: "With each 30 days as a month."
    impls:
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "justify_interval"
    description: "With hours as days and days as months, all of one sign."
    impls:
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "make_interval"
    description: "The interval of those parts, of which any may be left out."
    impls:
      - {args: [], return: "interval_compound<6>"}
      - {args: [{value: "i64"}], return: "interval_compound<6>"}
      - {args: [{value: "i64"}, {value: "i64"}], return: "interval_compound<6>"}
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}], return: "interval_compound<6>"}
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}], return: "interval_compound<6>"}
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}], return: "interval_compound<6>"}
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}], return: "interval_compound<6>"}
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "fp64"}], return: "interval_compound<6>"}
  - name: "now"
    description: "When the statement began."
    impls:
      - {args: [], return: "precision_timestamp_tz<6>"}
  - name: "localtimestamp"
    description: "When the statement began, on the session's wall clock."
    impls:
      - {args: [], return: "precision_timestamp<6>"}
  - name: "localtime"
    description: "The time of day at which the statement began, on the session's wall clock."
    impls:
      - {args: [], return: "precision_time<6>"}
  - name: "current_date"
    description: "The day on which the statement began, in the session's time zone."
    impls:
      - {args: [], return: "date"}
  - name: "clock_timestamp"
    description: "The server's clock, read again for each row."
    impls:
      - {args: [], return: "precision_timestamp_tz<6>"}
  - name: "timeofday"
    description: "clock_timestamp, as text."
    impls:
      - {args: [], return: "string"}
  - name: "to_char"
    description: "A time, an interval or a number as text, in a format."
    impls:
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "string"}], return: "string"}
      - {args: [{value: "precision_timestamp<T>"}, {value: "string"}], return: "string"}
      - {args: [{value: "interval_compound<6>"}, {value: "string"}], return: "string"}
      - {args: [{value: "precision_time<6>"}, {value: "string"}], return: "string"}
      - {args: [{value: "decimal<P,S>"}, {value: "string"}], return: "string"}
      - {args: [{value: "fp64"}, {value: "string"}], return: "string"}
  - name: "to_timestamp"
    description: "The instant that many seconds after 1970 began, or that text gives in a format."
    impls:
      - {args: [{value: "fp64"}], return: "precision_timestamp_tz<6>"}
      - {args: [{value: "string"}, {value: "string"}], return: "precision_timestamp_tz<6>"}
  - name: "to_date"
    description: "The date that text gives in a format."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "date"}
  - name: "to_number"
    description: "The number that text gives in a format."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "decimal<38,18>"}
  - name: "concat_strict"
    description: "The two joined, or NULL if either is. One of them may be of any type."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "binary"}, {value: "binary"}], return: "binary"}
      - {args: [{value: "string"}, {value: "boolean"}], return: "string"}
      - {args: [{value: "boolean"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "any"}], return: "string"}
      - {args: [{value: "any"}, {value: "string"}], return: "string"}
  - name: "concat"
    description: "The arguments joined as text, skipping NULLs."
    impls:
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "concat_ws"
    description: "The other arguments joined by the first, skipping NULLs."
    impls:
      - {args: [{value: "string"}, {value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "char_length"
    description: "The number of characters."
    impls:
      - {args: [{value: "binary"}], return: "i32"}
  - name: "octet_length"
    description: "The number of bytes."
    impls:
      - {args: [{value: "binary"}], return: "i32"}
  - name: "bit_length"
    description: "The number of bits."
    impls:
      - {args: [{value: "binary"}], return: "i64"}
  - name: "reverse"
    description: "The characters, or bytes, backwards."
    impls:
      - {args: [{value: "binary"}], return: "binary"}
  - name: "trim"
    description: "Without spaces, or the given characters, at both ends."
    impls:
      - {args: [{value: "binary"}, {value: "binary"}], return: "binary"}
  - name: "ltrim"
    description: "Without spaces, or the given characters, at the start."
    impls:
      - {args: [{value: "binary"}, {value: "binary"}], return: "binary"}
  - name: "rtrim"
    description: "Without spaces, or the given characters, at the end."
    impls:
      - {args: [{value: "binary"}, {value: "binary"}], return: "binary"}
  - name: "overlay"
    description: "With the second argument written from a position on, over as many characters as it has, or over a count."
    impls:
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}], return: "string"}
      - {args: [{value: "binary"}, {value: "binary"}, {value: "i64"}], return: "binary"}
      - {args: [{value: "binary"}, {value: "binary"}, {value: "i64"}, {value: "i64"}], return: "binary"}
  - name: "substring"
    description: "The characters from a position, counted from 1, and up to a count; or what a regular expression, or its first group, matches; or the marked part of a SIMILAR pattern."
    impls:
      - {args: [{value: "binary"}, {value: "i64"}], return: "binary"}
      - {args: [{value: "binary"}, {value: "i64"}, {value: "i64"}], return: "binary"}
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "string"}
  - name: "substr"
    description: "The characters from a position, and up to a count."
    impls:
      - {args: [{value: "string"}, {value: "i64"}], return: "string"}
      - {args: [{value: "string"}, {value: "i64"}, {value: "i64"}], return: "string"}
      - {args: [{value: "binary"}, {value: "i64"}], return: "binary"}
      - {args: [{value: "binary"}, {value: "i64"}, {value: "i64"}], return: "binary"}
  - name: "translate"
    description: "With each character of the second argument changed to the one at its place in the third, or removed."
    impls:
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "string"}
  - name: "split_part"
    description: "The nth part between delimiters, from the end if n is negative."
    impls:
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}], return: "string"}
  - name: "strpos"
    description: "Where the second argument first occurs in the first, from 1, or 0."
    impls:
      - {args: [{value: "binary"}, {value: "binary"}], return: "i32"}
  - name: "ascii"
    description: "The code point of the first character, or 0."
    impls:
      - {args: [{value: "string"}], return: "i32"}
  - name: "chr"
    description: "The character with a code point."
    impls:
      - {args: [{value: "i64"}], return: "string"}
  - name: "casefold"
    description: "In a form that is the same for text that differs only in case."
    impls:
      - {args: [{value: "string"}], return: "string"}
  - name: "normalize"
    description: "In Unicode's normal form NFC, or NFD, NFKC or NFKD."
    impls:
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
  - name: "is_normalized"
    description: "Whether normalize would leave it as it is."
    impls:
      - {args: [{value: "string"}], return: "boolean"}
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "unistr"
    description: "With the escapes \\XXXX, \\uXXXX, \\+XXXXXX and \\UXXXXXXXX as the characters of those code points."
    impls:
      - {args: [{value: "string"}], return: "string"}
  - name: "format"
    description: "The arguments set into a template: %s as text, %I as quote_ident, %L as quote_nullable, and %% for a percent sign. %2$s takes the second, and %-10s or %*s pads."
    impls:
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "quote_ident"
    description: "As a name in SQL: in double quotes if it needs them."
    impls:
      - {args: [{value: "string"}], return: "string"}
  - name: "quote_literal"
    description: "As a quoted literal in SQL."
    impls:
      - {args: [{value: "any"}], return: "string"}
  - name: "quote_nullable"
    description: "As quote_literal, but the word NULL for NULL."
    impls:
      - {args: [{value: "any"}], return: "string"}
  - name: "encode"
    description: "Bytes as text: hex, base64 or escape."
    impls:
      - {args: [{value: "binary"}, {value: "string"}], return: "string"}
  - name: "decode"
    description: "The inverse of encode."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "binary"}
  - name: "convert_to"
    description: "Text as its bytes in UTF8 or LATIN1."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "binary"}
  - name: "convert_from"
    description: "The inverse of convert_to."
    impls:
      - {args: [{value: "binary"}, {value: "string"}], return: "string"}
  - name: "md5"
    description: "The MD5 digest, in hexadecimal."
    impls:
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "binary"}], return: "string"}
  - name: "sha224"
    description: "The SHA-224 digest."
    impls:
      - {args: [{value: "binary"}], return: "binary"}
  - name: "sha256"
    description: "The SHA-256 digest."
    impls:
      - {args: [{value: "binary"}], return: "binary"}
  - name: "sha384"
    description: "The SHA-384 digest."
    impls:
      - {args: [{value: "binary"}], return: "binary"}
  - name: "sha512"
    description: "The SHA-512 digest."
    impls:
      - {args: [{value: "binary"}], return: "binary"}
  - name: "crc32"
    description: "The CRC-32 checksum."
    impls:
      - {args: [{value: "binary"}], return: "i64"}
  - name: "crc32c"
    description: "The CRC-32C checksum."
    impls:
      - {args: [{value: "binary"}], return: "i64"}
  - name: "bit_count"
    description: "The number of bits that are set."
    impls:
      - {args: [{value: "binary"}], return: "i64"}
  - name: "get_byte"
    description: "The byte at an index, from 0."
    impls:
      - {args: [{value: "binary"}, {value: "i64"}], return: "i32"}
  - name: "get_bit"
    description: "The bit at an index, from the lowest of the first byte."
    impls:
      - {args: [{value: "binary"}, {value: "i64"}], return: "i32"}
  - name: "set_byte"
    description: "With the byte at an index changed."
    impls:
      - {args: [{value: "binary"}, {value: "i64"}, {value: "i64"}], return: "binary"}
  - name: "set_bit"
    description: "With the bit at an index changed."
    impls:
      - {args: [{value: "binary"}, {value: "i64"}, {value: "i64"}], return: "binary"}
  - name: "to_hex"
    description: "An integer's two's complement, in hexadecimal."
    impls:
      - {args: [{value: "i32"}], return: "string"}
      - {args: [{value: "i64"}], return: "string"}
  - name: "to_oct"
    description: "An integer's two's complement, in octal."
    impls:
      - {args: [{value: "i32"}], return: "string"}
      - {args: [{value: "i64"}], return: "string"}
  - name: "to_bin"
    description: "An integer's two's complement, in binary."
    impls:
      - {args: [{value: "i32"}], return: "string"}
      - {args: [{value: "i64"}], return: "string"}
  - name: "not_like"
    description: "The opposite of LIKE."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "ilike"
    description: "LIKE, in any case."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "not_ilike"
    description: "The opposite of ILIKE."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "like_escape"
    description: "A LIKE pattern with another escape character, as the ESCAPE clause writes it."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
  - name: "regexp_matches_any"
    description: "Whether a regular expression matches anywhere."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "regexp_matches_none"
    description: "The opposite of ~."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "regexp_imatches_any"
    description: "~, in any case."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "regexp_imatches_none"
    description: "The opposite of ~*."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "regexp_like"
    description: "Whether a regular expression matches, under some flags."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "boolean"}
  - name: "regexp_count"
    description: "The number of matches. It takes a position to start from, and flags."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "i32"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}], return: "i32"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}, {value: "string"}], return: "i32"}
  - name: "regexp_instr"
    description: "Where a match begins, or 0. It takes a position to start from, which match, 1 for the position after it, flags and a group."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "i32"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}], return: "i32"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}], return: "i32"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}, {value: "i64"}], return: "i32"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "string"}], return: "i32"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "string"}, {value: "i64"}], return: "i32"}
  - name: "regexp_substr"
    description: "The text of a match, or NULL. It takes a position to start from, which match, flags and a group."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}, {value: "string"}, {value: "i64"}], return: "string"}
  - name: "regexp_replace"
    description: "With the first match replaced, or each with the flag g. \\1 to \\9 stand for groups, and \\& for the match. Before the flags may come a position to start from, and which match, or 0 for each."
    impls:
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}, {value: "i64"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}, {value: "i64"}, {value: "i64"}, {value: "string"}], return: "string"}
  - name: "regexp_match"
    description: "The groups of the first match, or the match if there are none; or NULL. It takes flags."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "list<string>"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "list<string>"}
  - name: "regexp_match_texts"
    description: "The rows of the table function regexp_matches, each an array written as text: one for the first match, or with the flag g for each."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "list<string>"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "list<string>"}
  - name: "regexp_split_to_array"
    description: "The parts between matches. It takes flags."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "list<string>"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "list<string>"}
  - name: "similar_to_escape"
    description: "The regular expression for a pattern of SIMILAR TO, and its escape character."
    impls:
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
  - name: "make_array"
    description: "An array of the arguments."
    impls:
      - {args: [{value: "any1"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "list<any1>"}
  - name: "array_element"
    description: "The element at a position, counted from 1, or NULL."
    impls:
      - {args: [{value: "list<any1>"}, {value: "i64"}], return: "any1"}
  - name: "array_slice"
    description: "The elements between two positions, both included."
    impls:
      - {args: [{value: "list<any1>"}, {value: "i64"}, {value: "i64"}], return: "list<any1>"}
  - name: "array_cat"
    description: "The two arrays joined. A NULL array counts as empty, unless both are."
    impls:
      - {args: [{value: "list<any1>"}, {value: "list<any1>"}], return: "list<any1>"}
  - name: "array_append"
    description: "With one more element at the end."
    impls:
      - {args: [{value: "list<any1>"}, {value: "any1"}], return: "list<any1>"}
  - name: "array_prepend"
    description: "With one more element at the start."
    impls:
      - {args: [{value: "any1"}, {value: "list<any1>"}], return: "list<any1>"}
  - name: "cardinality"
    description: "The number of elements."
    impls:
      - {args: [{value: "list<any1>"}], return: "i32"}
  - name: "array_length"
    description: "The number of elements in dimension 1. NULL for another dimension, or an empty array."
    impls:
      - {args: [{value: "list<any1>"}, {value: "i64"}], return: "i32"}
  - name: "array_upper"
    description: "The last position in dimension 1. NULL for another dimension, or an empty array."
    impls:
      - {args: [{value: "list<any1>"}, {value: "i64"}], return: "i32"}
  - name: "array_lower"
    description: "The first position in dimension 1. NULL for another dimension, or an empty array."
    impls:
      - {args: [{value: "list<any1>"}, {value: "i64"}], return: "i32"}
  - name: "array_ndims"
    description: "1, or NULL for an empty array."
    impls:
      - {args: [{value: "list<any1>"}], return: "i32"}
  - name: "array_dims"
    description: "The first and last position, or NULL for an empty array."
    impls:
      - {args: [{value: "list<any1>"}], return: "string"}
  - name: "array_fill"
    description: "A value repeated as often as the one element of the second argument says."
    impls:
      - {args: [{value: "any1"}, {value: "list<i32>"}], return: "list<any1>"}
  - name: "trim_array"
    description: "Without the last n elements."
    impls:
      - {args: [{value: "list<any1>"}, {value: "i64"}], return: "list<any1>"}
  - name: "array_reverse"
    description: "The elements backwards."
    impls:
      - {args: [{value: "list<any1>"}], return: "list<any1>"}
  - name: "array_sort"
    description: "The elements in order. The other arguments ask for descending order, and for NULLs first."
    impls:
      - {args: [{value: "list<any1>"}], return: "list<any1>"}
      - {args: [{value: "list<any1>"}, {value: "boolean"}], return: "list<any1>"}
      - {args: [{value: "list<any1>"}, {value: "boolean"}, {value: "boolean"}], return: "list<any1>"}
  - name: "array_shuffle"
    description: "The elements in a random order."
    impls:
      - {args: [{value: "list<any1>"}], return: "list<any1>"}
  - name: "array_sample"
    description: "n of the elements, chosen at random."
    impls:
      - {args: [{value: "list<any1>"}, {value: "i64"}], return: "list<any1>"}
  - name: "array_to_string"
    description: "The elements as text, between delimiters. A NULL is skipped, or written as the third argument."
    impls:
      - {args: [{value: "list<any1>"}, {value: "string"}], return: "string"}
      - {args: [{value: "list<any1>"}, {value: "string"}, {value: "string"}], return: "string"}
  - name: "string_to_array"
    description: "The parts between delimiters, or each character if the delimiter is NULL. A part that equals the third argument is NULL."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "list<string>"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "list<string>"}
  - name: "array_position"
    description: "Where a value, or NULL, first occurs from some position on; else NULL."
    impls:
      - {args: [{value: "list<any1>"}, {value: "any1"}], return: "i32"}
      - {args: [{value: "list<any1>"}, {value: "any1"}, {value: "i64"}], return: "i32"}
  - name: "array_positions"
    description: "Every position of a value, or of NULL."
    impls:
      - {args: [{value: "list<any1>"}, {value: "any1"}], return: "list<i32>"}
  - name: "array_remove"
    description: "Without the elements that are a value, or NULL."
    impls:
      - {args: [{value: "list<any1>"}, {value: "any1"}], return: "list<any1>"}
  - name: "array_replace"
    description: "With each element that is the second argument changed to the third."
    impls:
      - {args: [{value: "list<any1>"}, {value: "any1"}, {value: "any1"}], return: "list<any1>"}
  - name: "array_contains"
    description: "Whether the first has every element of the second."
    impls:
      - {args: [{value: "list<any1>"}, {value: "list<any1>"}], return: "boolean"}
  - name: "array_contained"
    description: "Whether the second has every element of the first."
    impls:
      - {args: [{value: "list<any1>"}, {value: "list<any1>"}], return: "boolean"}
  - name: "array_overlaps"
    description: "Whether the two share an element."
    impls:
      - {args: [{value: "list<any1>"}, {value: "list<any1>"}], return: "boolean"}
  - name: "equal_any"
    description: "Whether a value equals some element. If not, NULL where a NULL leaves that open."
    impls:
      - {args: [{value: "any1"}, {value: "list<any1>"}], return: "boolean"}
  - name: "not_equal_any"
    description: "Whether a value differs from some element. If not, NULL where a NULL leaves that open."
    impls:
      - {args: [{value: "any1"}, {value: "list<any1>"}], return: "boolean"}
  - name: "lt_any"
    description: "Whether a value is below some element. If not, NULL where a NULL leaves that open."
    impls:
      - {args: [{value: "any1"}, {value: "list<any1>"}], return: "boolean"}
  - name: "lte_any"
    description: "Whether a value is at most some element. If not, NULL where a NULL leaves that open."
    impls:
      - {args: [{value: "any1"}, {value: "list<any1>"}], return: "boolean"}
  - name: "gt_any"
    description: "Whether a value is above some element. If not, NULL where a NULL leaves that open."
    impls:
      - {args: [{value: "any1"}, {value: "list<any1>"}], return: "boolean"}
  - name: "gte_any"
    description: "Whether a value is at least some element. If not, NULL where a NULL leaves that open."
    impls:
      - {args: [{value: "any1"}, {value: "list<any1>"}], return: "boolean"}
  - name: "json_get"
    description: "The member with a key, or the element at an index from 0 or back from -1; else NULL."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "i64"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "i64"}], return: "string"}
  - name: "json_get_text"
    description: "The same as text: a string loses its quotes, and null is NULL."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "i64"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "i64"}], return: "string"}
  - name: "json_get_path"
    description: "The value at the end of a path of keys and indexes, or NULL."
    impls:
      - {args: [{value: "string"}, {value: "list<string>"}], return: "string"}
      - {args: [{value: "string"}, {value: "list<string>"}], return: "string"}
  - name: "json_get_path_text"
    description: "The same as text."
    impls:
      - {args: [{value: "string"}, {value: "list<string>"}], return: "string"}
      - {args: [{value: "string"}, {value: "list<string>"}], return: "string"}
  - name: "json_extract_path"
    description: "As #>, with each step an argument."
    impls:
      - {args: [{value: "string"}, {value: "string"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "json_extract_path_text"
    description: "As #>>, with each step an argument."
    impls:
      - {args: [{value: "string"}, {value: "string"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "json_typeof"
    description: "object, array, string, number, boolean or null."
    impls:
      - {args: [{value: "string"}], return: "string"}
  - name: "json_array_length"
    description: "The number of elements of a JSON array."
    impls:
      - {args: [{value: "string"}], return: "i32"}
  - name: "jsonb_extract_path"
    description: "As #>, with each step an argument."
    impls:
      - {args: [{value: "string"}, {value: "string"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "jsonb_extract_path_text"
    description: "As #>>, with each step an argument."
    impls:
      - {args: [{value: "string"}, {value: "string"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "jsonb_typeof"
    description: "object, array, string, number, boolean or null."
    impls:
      - {args: [{value: "string"}], return: "string"}
  - name: "jsonb_array_length"
    description: "The number of elements of a JSON array."
    impls:
      - {args: [{value: "string"}], return: "i32"}
  - name: "jsonb_contains"
    description: "Whether the first has all the members and elements of the second, at the same depths."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "jsonb_contained"
    description: "Whether the second contains the first."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "jsonb_exists"
    description: "Whether a text is a key of an object or a string of an array."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "jsonb_exists_any"
    description: "Whether any of the texts is."
    impls:
      - {args: [{value: "string"}, {value: "list<string>"}], return: "boolean"}
  - name: "jsonb_exists_all"
    description: "Whether each of the texts is."
    impls:
      - {args: [{value: "string"}, {value: "list<string>"}], return: "boolean"}
  - name: "is_json"
    description: "Whether a text is JSON, of the kind that the second argument names: value, scalar, array or object."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
  - name: "json_elements"
    description: "The elements of a JSON array."
    impls:
      - {args: [{value: "string"}], return: "list<string>"}
      - {args: [{value: "string"}], return: "list<string>"}
  - name: "json_elements_text"
    description: "The elements as text."
    impls:
      - {args: [{value: "string"}], return: "list<string>"}
      - {args: [{value: "string"}], return: "list<string>"}
  - name: "json_keys"
    description: "The keys of an object."
    impls:
      - {args: [{value: "string"}], return: "list<string>"}
      - {args: [{value: "string"}], return: "list<string>"}
  - name: "json_values"
    description: "The values of an object."
    impls:
      - {args: [{value: "string"}], return: "list<string>"}
      - {args: [{value: "string"}], return: "list<string>"}
  - name: "json_values_text"
    description: "The values as text."
    impls:
      - {args: [{value: "string"}], return: "list<string>"}
      - {args: [{value: "string"}], return: "list<string>"}
  - name: "json_record"
    description: "An object whose members are to be columns, and an error for any other value."
    impls:
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "string"}], return: "string"}
  - name: "to_json"
    description: "Any value as JSON: a number, a boolean, an array, or else a string."
    impls:
      - {args: [{value: "any"}], return: "string"}
  - name: "json_build_array"
    description: "A JSON array of the arguments."
    impls:
      - {args: [], return: "string"}
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "json_build_object"
    description: "An object from arguments that are keys and values in turn."
    impls:
      - {args: [], return: "string"}
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "json_object"
    description: "An object from an array of keys and values in turn, or from an array of each."
    impls:
      - {args: [{value: "list<string>"}], return: "string"}
      - {args: [{value: "list<string>"}, {value: "list<string>"}], return: "string"}
  - name: "json_strip_nulls"
    description: "Without the members that are null, at any depth; on request without such elements too."
    impls:
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "boolean"}], return: "string"}
  - name: "to_jsonb"
    description: "Any value as JSON: a number, a boolean, an array, or else a string."
    impls:
      - {args: [{value: "any"}], return: "string"}
  - name: "jsonb_build_array"
    description: "A JSON array of the arguments."
    impls:
      - {args: [], return: "string"}
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "jsonb_build_object"
    description: "An object from arguments that are keys and values in turn."
    impls:
      - {args: [], return: "string"}
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "jsonb_object"
    description: "An object from an array of keys and values in turn, or from an array of each."
    impls:
      - {args: [{value: "list<string>"}], return: "string"}
      - {args: [{value: "list<string>"}, {value: "list<string>"}], return: "string"}
  - name: "jsonb_strip_nulls"
    description: "Without the members that are null, at any depth; on request without such elements too."
    impls:
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "boolean"}], return: "string"}
  - name: "array_to_json"
    description: "An array as JSON."
    impls:
      - {args: [{value: "list<any1>"}], return: "string"}
  - name: "json_build_array_skip_null"
    description: "A JSON array of the arguments that are not NULL."
    impls:
      - {args: [], return: "string"}
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "json_build_object_skip_null"
    description: "An object of the pairs whose value is not NULL."
    impls:
      - {args: [], return: "string"}
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "json_of_row"
    description: "An object, with no spaces, from column names and values in turn."
    impls:
      - {args: [], return: "string"}
      - {args: [{value: "any"}], variadic: {min: 1, parameterConsistency: INCONSISTENT}, return: "string"}
  - name: "row_to_json"
    description: "A row as an object. Like to_json, the json_build functions and the JSON aggregates, it takes ROW(...) or the name of a table in FROM."
    impls:
      - {args: [{value: "string"}], return: "string"}
  - name: "jsonb_concat"
    description: "Two objects merged, the second's values winning; or else one array of both."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
  - name: "jsonb_delete"
    description: "Without a key or a string, several of them, or the element at an index."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "list<string>"}], return: "string"}
      - {args: [{value: "string"}, {value: "i64"}], return: "string"}
  - name: "jsonb_delete_path"
    description: "Without the item at the end of a path."
    impls:
      - {args: [{value: "string"}, {value: "list<string>"}], return: "string"}
  - name: "jsonb_set"
    description: "With the item at the end of a path replaced. A missing last step is added, unless the fourth argument is false."
    impls:
      - {args: [{value: "string"}, {value: "list<string>"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "list<string>"}, {value: "string"}, {value: "boolean"}], return: "string"}
  - name: "jsonb_set_lax"
    description: "As jsonb_set. For a NULL value, the fifth argument is use_json_null (the default), delete_key, return_target or raise_exception."
    impls:
      - {args: [{value: "string"}, {value: "list<string>"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "list<string>"}, {value: "string"}, {value: "boolean"}], return: "string"}
      - {args: [{value: "string"}, {value: "list<string>"}, {value: "string"}, {value: "boolean"}, {value: "string"}], return: "string"}
  - name: "jsonb_insert"
    description: "With a new key, or a new element before the one at the end of a path; after it if the fourth argument is true."
    impls:
      - {args: [{value: "string"}, {value: "list<string>"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "list<string>"}, {value: "string"}, {value: "boolean"}], return: "string"}
  - name: "jsonb_pretty"
    description: "As indented text, an item to a line."
    impls:
      - {args: [{value: "string"}], return: "string"}
  - name: "gen_random_uuid"
    description: "A random UUID, of version 4."
    impls:
      - {args: [], return: "uuid"}
  - name: "uuidv7"
    description: "A UUID of version 7, which starts with the time. Each is above those that the server made before."
    impls:
      - {args: [], return: "uuid"}
  - name: "uuid_extract_version"
    description: "The version, or NULL for a variant that RFC 9562 does not describe."
    impls:
      - {args: [{value: "uuid"}], return: "i16"}
  - name: "uuid_extract_timestamp"
    description: "The time in a UUID of version 1 or 7, or else NULL."
    impls:
      - {args: [{value: "uuid"}], return: "precision_timestamp_tz<6>"}
aggregate_functions:
  - name: "approx_count_distinct"
    description: "The number of distinct values, with a standard error of 0.8%."
    impls:
      - {args: [{value: "any1"}], return: "i64"}
  - name: "approx_quantile"
    description: "A quantile, within 1% of a true value."
    impls:
      - {args: [{value: "i16"}, {value: "fp64"}], return: "fp64"}
      - {args: [{value: "i32"}, {value: "fp64"}], return: "fp64"}
      - {args: [{value: "i64"}, {value: "fp64"}], return: "fp64"}
      - {args: [{value: "fp32"}, {value: "fp64"}], return: "fp64"}
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
      - {args: [{value: "decimal<P,S>"}, {value: "fp64"}], return: "fp64"}
      - {args: [{value: "binary"}, {value: "fp64"}], return: "fp64"}
  - name: "array_agg"
    description: "The values as an array, NULLs included."
    impls:
      - {args: [{value: "any1"}], return: "any1"}
  - name: "avg"
    description: "The mean."
    impls:
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "bit_and"
    description: "The bits that every value has."
    impls:
      - {args: [{value: "i16"}], return: "i16"}
      - {args: [{value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}], return: "i64"}
  - name: "bit_or"
    description: "The bits that some value has."
    impls:
      - {args: [{value: "i16"}], return: "i16"}
      - {args: [{value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}], return: "i64"}
  - name: "bit_xor"
    description: "The bits that an odd number of values have."
    impls:
      - {args: [{value: "i16"}], return: "i16"}
      - {args: [{value: "i32"}], return: "i32"}
      - {args: [{value: "i64"}], return: "i64"}
  - name: "corr"
    description: "The correlation coefficient."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "count_rows"
    description: "Counts the rows, whatever is NULL. With DISTINCT it is count(DISTINCT (values))."
    impls:
      - {args: [{value: "any1"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "boolean"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "boolean"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "i16"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "i16"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "i32"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "i32"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "i64"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "fp32"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "fp32"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "fp64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "fp64"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "decimal<P,S>"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "decimal<P,S>"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "string"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "string"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "binary"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "binary"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "date"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "date"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}, {value: "i64"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "interval_compound<6>"}], return: "i64"}
      - {args: [{value: "any1"}, {value: "interval_compound<6>"}, {value: "i64"}], return: "i64"}
  - name: "counter_delta"
    description: "How much a counter grew, where a fall is a restart from 0."
    impls:
      - {args: [{value: "fp64"}, {value: "precision_timestamp<T>"}], return: "fp64"}
      - {args: [{value: "fp64"}, {value: "precision_timestamp_tz<T>"}], return: "fp64"}
  - name: "counter_rate"
    description: "That growth per second, from the first row to the last."
    impls:
      - {args: [{value: "fp64"}, {value: "precision_timestamp<T>"}], return: "fp64"}
      - {args: [{value: "fp64"}, {value: "precision_timestamp_tz<T>"}], return: "fp64"}
  - name: "counter_resets"
    description: "How often a counter fell."
    impls:
      - {args: [{value: "fp64"}, {value: "precision_timestamp<T>"}], return: "i64"}
      - {args: [{value: "fp64"}, {value: "precision_timestamp_tz<T>"}], return: "i64"}
  - name: "covar_pop"
    description: "The population covariance."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "covar_samp"
    description: "The sample covariance."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "distinct_sketch"
    description: "A sketch to store, which approx_count_distinct merges."
    impls:
      - {args: [{value: "any1"}], return: "binary"}
  - name: "first"
    description: "The value of the earliest row, and on a tie of the one written first."
    impls:
      - {args: [{value: "any1"}, {value: "boolean"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "boolean"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i16"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i16"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i32"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i32"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i64"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "fp32"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "fp32"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "fp64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "fp64"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "decimal<P,S>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "decimal<P,S>"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "string"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "string"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "binary"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "binary"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "date"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "date"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "interval_compound<6>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "interval_compound<6>"}, {value: "i64"}], return: "any1"}
  - name: "first_in_order"
    description: "The value of the row that sorts first."
    impls:
      - {args: [{value: "any1"}], return: "any1"}
  - name: "last"
    description: "The value of the latest row, and on a tie of the one written last."
    impls:
      - {args: [{value: "any1"}, {value: "boolean"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "boolean"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i16"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i16"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i32"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i32"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "i64"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "fp32"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "fp32"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "fp64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "fp64"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "decimal<P,S>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "decimal<P,S>"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "string"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "string"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "binary"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "binary"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "date"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "date"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "interval_compound<6>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "interval_compound<6>"}, {value: "i64"}], return: "any1"}
  - name: "max"
    description: "The greatest value."
    impls:
      - {args: [{value: "boolean"}], return: "boolean"}
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "binary"}], return: "binary"}
      - {args: [{value: "date"}], return: "date"}
      - {args: [{value: "precision_timestamp<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "precision_timestamp_tz<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "median"
    description: "The middle value, or the mean of the two middle ones."
    impls:
      - {args: [{value: "fp64"}], return: "fp64"}
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "min"
    description: "The least value."
    impls:
      - {args: [{value: "boolean"}], return: "boolean"}
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "binary"}], return: "binary"}
      - {args: [{value: "date"}], return: "date"}
      - {args: [{value: "precision_timestamp<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "precision_timestamp_tz<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "mode"
    description: "The most frequent value, and on a tie the first in order."
    impls:
      - {args: [{value: "any1"}], return: "any1"}
  - name: "percentile_cont"
    description: "The value at the fraction, interpolated between two rows."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
      - {args: [{value: "interval_compound<6>"}, {value: "fp64"}], return: "interval_compound<6>"}
  - name: "percentile_disc"
    description: "The first value that has the fraction of the rows at or before it."
    impls:
      - {args: [{value: "any1"}, {value: "fp64"}], return: "any1"}
  - name: "quantile_sketch"
    description: "A sketch to store, which approx_quantile merges."
    impls:
      - {args: [{value: "i16"}], return: "binary"}
      - {args: [{value: "i32"}], return: "binary"}
      - {args: [{value: "i64"}], return: "binary"}
      - {args: [{value: "fp32"}], return: "binary"}
      - {args: [{value: "fp64"}], return: "binary"}
      - {args: [{value: "binary"}], return: "binary"}
  - name: "regr_avgx"
    description: "The mean of x."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "regr_avgy"
    description: "The mean of y."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "regr_count"
    description: "Counts the rows that have both values."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "i64"}
  - name: "regr_intercept"
    description: "Where that line meets the y axis."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "regr_r2"
    description: "The square of the correlation coefficient."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "regr_slope"
    description: "The slope of the line that fits by least squares."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "regr_sxx"
    description: "The sum of the squared distances of x from its mean."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "regr_sxy"
    description: "The sum of the products of those two distances."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "regr_syy"
    description: "The sum of the squared distances of y from its mean."
    impls:
      - {args: [{value: "fp64"}, {value: "fp64"}], return: "fp64"}
  - name: "stddev_pop"
    description: "The population standard deviation."
    impls:
      - {args: [{value: "i16"}], return: "fp64"}
      - {args: [{value: "i32"}], return: "fp64"}
      - {args: [{value: "i64"}], return: "fp64"}
      - {args: [{value: "fp32"}], return: "fp64"}
      - {args: [{value: "fp64"}], return: "fp64"}
      - {args: [{value: "decimal<P,S>"}], return: "fp64"}
  - name: "stddev_samp"
    description: "The sample standard deviation."
    impls:
      - {args: [{value: "i16"}], return: "fp64"}
      - {args: [{value: "i32"}], return: "fp64"}
      - {args: [{value: "i64"}], return: "fp64"}
      - {args: [{value: "fp32"}], return: "fp64"}
      - {args: [{value: "fp64"}], return: "fp64"}
      - {args: [{value: "decimal<P,S>"}], return: "fp64"}
  - name: "string_agg"
    description: "The values joined, each but the first after its separator."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "binary"}, {value: "binary"}], return: "binary"}
  - name: "sum"
    description: "Adds the values, exactly unless they are floats."
    impls:
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
  - name: "time_integral"
    description: "The area under the values, with time in seconds."
    impls:
      - {args: [{value: "fp64"}, {value: "precision_timestamp<T>"}], return: "fp64"}
      - {args: [{value: "fp64"}, {value: "precision_timestamp_tz<T>"}], return: "fp64"}
  - name: "time_weighted_avg"
    description: "The mean over time, from the first row to the last."
    impls:
      - {args: [{value: "fp64"}, {value: "precision_timestamp<T>"}], return: "fp64"}
      - {args: [{value: "fp64"}, {value: "precision_timestamp_tz<T>"}], return: "fp64"}
  - name: "var_pop"
    description: "The population variance."
    impls:
      - {args: [{value: "i16"}], return: "fp64"}
      - {args: [{value: "i32"}], return: "fp64"}
      - {args: [{value: "i64"}], return: "fp64"}
      - {args: [{value: "fp32"}], return: "fp64"}
      - {args: [{value: "fp64"}], return: "fp64"}
      - {args: [{value: "decimal<P,S>"}], return: "fp64"}
  - name: "var_samp"
    description: "The sample variance."
    impls:
      - {args: [{value: "i16"}], return: "fp64"}
      - {args: [{value: "i32"}], return: "fp64"}
      - {args: [{value: "i64"}], return: "fp64"}
      - {args: [{value: "fp32"}], return: "fp64"}
      - {args: [{value: "fp64"}], return: "fp64"}
      - {args: [{value: "decimal<P,S>"}], return: "fp64"}
