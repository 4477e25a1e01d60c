# Written by `make generate` from exec/function and exec/aggregate.
urn: extension:freshet:functions
scalar_functions:
  - name: "add"
    description: "The sum. An integer added to a date counts days."
    impls:
      - {args: [{value: "precision_timestamp<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "interval_compound<6>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "interval_compound<6>"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp_tz<T>"}
      - {args: [{value: "date"}, {value: "i64"}], return: "date"}
      - {args: [{value: "i64"}, {value: "date"}], return: "date"}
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
  - name: "pi"
    description: "The ratio of a circle to its diameter."
    impls:
      - {args: [], return: "fp64"}
  - name: "random"
    description: "A new number from 0 up to 1 for each row."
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
  - name: "extract"
    description: "A field: any unit of date_trunc, or epoch, dow, isodow, doy, isoyear, timezone, timezone_hour or timezone_minute."
    impls:
      - {args: [{value: "string"}, {value: "precision_timestamp_tz<T>"}], return: "fp64"}
      - {args: [{value: "string"}, {value: "precision_timestamp<T>"}], return: "fp64"}
      - {args: [{value: "string"}, {value: "interval_compound<6>"}], return: "fp64"}
  - name: "now"
    description: "When the statement began."
    impls:
      - {args: [], return: "precision_timestamp_tz<6>"}
  - name: "localtimestamp"
    description: "When the statement began, on the session's wall clock."
    impls:
      - {args: [], return: "precision_timestamp<6>"}
  - name: "current_date"
    description: "The day on which the statement began, in the session's time zone."
    impls:
      - {args: [], return: "date"}
  - name: "timezone"
    description: "The wall clock in a zone at an instant, or the instant at which it shows a timestamp."
    impls:
      - {args: [{value: "string"}, {value: "precision_timestamp_tz<T>"}], return: "precision_timestamp<T>"}
      - {args: [{value: "string"}, {value: "precision_timestamp<T>"}], return: "precision_timestamp_tz<T>"}
  - name: "date"
    description: "The day of a timestamp."
    impls:
      - {args: [{value: "precision_timestamp<T>"}], return: "date"}
      - {args: [{value: "precision_timestamp_tz<T>"}], return: "date"}
      - {args: [{value: "string"}], return: "date"}
  - name: "to_timestamp"
    description: "The instant that many seconds after 1970 began."
    impls:
      - {args: [{value: "fp64"}], return: "precision_timestamp_tz<6>"}
  - name: "make_date"
    description: "The date of a year, month and day."
    impls:
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}], return: "date"}
  - name: "make_timestamp"
    description: "The timestamp of a year, month, day, hour, minute and second."
    impls:
      - {args: [{value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "i64"}, {value: "fp64"}], return: "precision_timestamp<6>"}
  - name: "to_char"
    description: "A timestamp in a format of YYYY, YY, IYYY, Q, MM, Month, Mon, IW, DDD, DD, D, ID, Day, Dy, HH24, HH12, HH, MI, SS, MS, US, AM and OF. FM before a field drops its padding, and double quotes keep text as it is."
    impls:
      - {args: [{value: "precision_timestamp_tz<T>"}, {value: "string"}], return: "string"}
      - {args: [{value: "precision_timestamp<T>"}, {value: "string"}], return: "string"}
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
  - name: "substring"
    description: "The characters from a position, counted from 1, and up to a count; or what a regular expression, or its first group, matches."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "string"}
  - name: "substr"
    description: "The characters from a position, and up to a count."
    impls:
      - {args: [{value: "string"}, {value: "i64"}], return: "string"}
      - {args: [{value: "string"}, {value: "i64"}, {value: "i64"}], return: "string"}
  - name: "translate"
    description: "With each character of the second argument changed to the one at its place in the third, or removed."
    impls:
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "string"}
  - name: "split_part"
    description: "The nth part between delimiters, from the end if n is negative."
    impls:
      - {args: [{value: "string"}, {value: "string"}, {value: "i64"}], return: "string"}
  - name: "ascii"
    description: "The code point of the first character, or 0."
    impls:
      - {args: [{value: "string"}], return: "i32"}
  - name: "chr"
    description: "The character with a code point."
    impls:
      - {args: [{value: "i64"}], return: "string"}
  - name: "md5"
    description: "The MD5 digest, in hexadecimal."
    impls:
      - {args: [{value: "string"}], return: "string"}
      - {args: [{value: "binary"}], return: "string"}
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
    description: "Whether a regular expression, in RE2's syntax, matches anywhere."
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
    description: "Whether a regular expression matches. The flag i ignores case, and n makes ^, $ and . respect lines."
    impls:
      - {args: [{value: "string"}, {value: "string"}], return: "boolean"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "boolean"}
  - name: "regexp_replace"
    description: "With the first match replaced, or each with the flag g. \\1 to \\9 stand for groups, and \\& for the match."
    impls:
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}], return: "string"}
      - {args: [{value: "string"}, {value: "string"}, {value: "string"}, {value: "string"}], return: "string"}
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
  - name: "avg"
    description: "The mean."
    impls:
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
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
      - {args: [{value: "any1"}, {value: "date"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "date"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}, {value: "i64"}], return: "any1"}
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
      - {args: [{value: "any1"}, {value: "date"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "date"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp<T>"}, {value: "i64"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}], return: "any1"}
      - {args: [{value: "any1"}, {value: "precision_timestamp_tz<T>"}, {value: "i64"}], return: "any1"}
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
  - name: "sum"
    description: "Adds the values, exactly unless they are floats."
    impls:
      - {args: [{value: "interval_compound<6>"}], return: "interval_compound<6>"}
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
