//! The files that a registry lets a schema import without a reference. prost-reflect has those of
//! `google/protobuf`. For the others, these are the names, types and numbers that reading needs.

/// The package, the imports and the declarations of the file at `path`.
fn parts(path: &str) -> Option<(&'static str, &'static str, String)> {
    /// A message whose fields are numbered from 1.
    fn message(name: &str, fields: &str) -> String {
        let fields = fields
            .split(", ")
            .zip(1..)
            .map(|(field, number)| format!("{field} = {number}; "));
        format!("message {name} {{ {}}} ", fields.collect::<String>())
    }
    /// An enum whose values are numbered from 0.
    fn symbols(name: &str, values: &str) -> String {
        let values = values
            .split(' ')
            .zip(0..)
            .map(|(value, number)| format!("{value} = {number}; "));
        format!("enum {name} {{ {}}} ", values.collect::<String>())
    }
    let google = |import, declarations| Some(("google.type", import, declarations));
    match path.strip_suffix(".proto")? {
        // Its extensions are options, and those are dropped.
        "confluent/meta" => Some((
            "confluent",
            "",
            message(
                "Meta",
                "string doc, map<string,string> params, repeated string tags",
            ),
        )),
        "confluent/type/decimal" => Some((
            "confluent.type",
            "",
            message("Decimal", "bytes value, uint32 precision, int32 scale"),
        )),
        "confluent/type/variant" => Some((
            "confluent.type",
            "",
            message("Variant", "bytes metadata, bytes value"),
        )),
        "google/type/calendar_period" => google(
            "",
            symbols(
                "CalendarPeriod",
                "CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR",
            ),
        ),
        "google/type/color" => google(
            "wrappers",
            message(
                "Color",
                "float red, float green, float blue, google.protobuf.FloatValue alpha",
            ),
        ),
        "google/type/date" => google("", message("Date", "int32 year, int32 month, int32 day")),
        "google/type/datetime" => {
            let fields = "int32 year, int32 month, int32 day, int32 hours, int32 minutes, int32 seconds, int32 nanos";
            let zone = "oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; } }";
            google(
                "duration",
                message("DateTime", fields).replace('}', zone)
                    + &message("TimeZone", "string id, string version"),
            )
        }
        "google/type/dayofweek" => google(
            "",
            symbols(
                "DayOfWeek",
                "DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY",
            ),
        ),
        "google/type/decimal" => google("", message("Decimal", "string value")),
        "google/type/expr" => google(
            "",
            message(
                "Expr",
                "string expression, string title, string description, string location",
            ),
        ),
        "google/type/fraction" => google(
            "",
            message("Fraction", "int64 numerator, int64 denominator"),
        ),
        "google/type/interval" => google(
            "timestamp",
            message(
                "Interval",
                "google.protobuf.Timestamp start_time, google.protobuf.Timestamp end_time",
            ),
        ),
        "google/type/latlng" => google("", message("LatLng", "double latitude, double longitude")),
        "google/type/money" => google(
            "",
            message("Money", "string currency_code, int64 units, int32 nanos"),
        ),
        "google/type/month" => {
            let months = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER";
            google("", symbols("Month", &format!("MONTH_UNSPECIFIED {months}")))
        }
        "google/type/phone_number" => {
            let short_code = message("ShortCode", "string region_code, string number");
            let kind = "oneof kind { string e164_number = 1; ShortCode short_code = 2; }";
            google(
                "",
                format!("message PhoneNumber {{ {short_code} {kind} string extension = 3; }}"),
            )
        }
        "google/type/postal_address" => {
            let fields = "int32 revision, string region_code, string language_code, string postal_code, \
                string sorting_code, string administrative_area, string locality, string sublocality, \
                repeated string address_lines, repeated string recipients, string organization";
            google("", message("PostalAddress", fields))
        }
        "google/type/quaternion" => google(
            "",
            message("Quaternion", "double x, double y, double z, double w"),
        ),
        "google/type/timeofday" => google(
            "",
            message(
                "TimeOfDay",
                "int32 hours, int32 minutes, int32 seconds, int32 nanos",
            ),
        ),
        _ => None,
    }
}

pub fn text(path: &str) -> Option<String> {
    let (package, import, declarations) = parts(path)?;
    let import = if import.is_empty() {
        String::new()
    } else {
        format!("import \"google/protobuf/{import}.proto\";")
    };
    Some(format!(
        "syntax = \"proto3\"; package {package}; {import} {declarations}"
    ))
}
