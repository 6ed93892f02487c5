//! The files that a registry lets a schema import without a reference.

use prost_reflect::DescriptorPool;

use super::declared::File;
use super::{descriptor, parse};
use crate::decode::fault::Result;

/// The built-in file at this path. prost-reflect has those of `google/protobuf`.
pub fn file(path: &str) -> Option<Result<File>> {
    if let Some(known) = DescriptorPool::global().get_file_by_name(path) {
        return Some(descriptor::file(&known.encode_to_vec()));
    }
    let name = path.strip_suffix(".proto")?;
    let (folder, _) = name.rsplit_once('/')?;
    let package = folder.replace('/', ".");
    let text = format!("syntax = 'proto3'; package {package}; {}", types(name)?);
    Some(parse::parse(path, &text))
}

/// A message whose fields are numbered from 1.
fn message(name: &str, fields: &str) -> String {
    let mut text = format!("message {name} {{ ");
    for (field, number) in fields.split(", ").zip(1..) {
        text += &format!("{field} = {number}; ");
    }
    text + "} "
}

/// An enum whose values are numbered from 0.
fn symbols(name: &str, values: &str) -> String {
    let mut text = format!("enum {name} {{ ");
    for (number, value) in values.split(' ').enumerate() {
        text += &format!("{value} = {number}; ");
    }
    text + "} "
}

/// The names, types and numbers that reading needs.
fn types(file: &str) -> Option<String> {
    Some(match file {
        "confluent/meta" => message(
            "Meta",
            "string doc, map<string,string> params, repeated string tags",
        ),
        "confluent/type/decimal" => {
            message("Decimal", "bytes value, uint32 precision, int32 scale")
        }
        "confluent/type/variant" => message("Variant", "bytes metadata, bytes value"),
        "google/type/calendar_period" => symbols(
            "CalendarPeriod",
            "CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR",
        ),
        "google/type/color" => message(
            "Color",
            "float red, float green, float blue, google.protobuf.FloatValue alpha",
        ),
        "google/type/date" => message("Date", "int32 year, int32 month, int32 day"),
        "google/type/datetime" => {
            let date_time = "message DateTime { int32 year = 1; int32 month = 2; int32 day = 3; \
                int32 hours = 4; int32 minutes = 5; int32 seconds = 6; int32 nanos = 7; \
                oneof time_offset { google.protobuf.Duration utc_offset = 8; \
                TimeZone time_zone = 9; } }";
            message("TimeZone", "string id, string version") + date_time
        }
        "google/type/dayofweek" => symbols(
            "DayOfWeek",
            "DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY",
        ),
        "google/type/decimal" => message("Decimal", "string value"),
        "google/type/expr" => message(
            "Expr",
            "string expression, string title, string description, string location",
        ),
        "google/type/fraction" => message("Fraction", "int64 numerator, int64 denominator"),
        "google/type/interval" => message(
            "Interval",
            "google.protobuf.Timestamp start_time, google.protobuf.Timestamp end_time",
        ),
        "google/type/latlng" => message("LatLng", "double latitude, double longitude"),
        "google/type/money" => message("Money", "string currency_code, int64 units, int32 nanos"),
        "google/type/month" => symbols(
            "Month",
            "MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER \
             OCTOBER NOVEMBER DECEMBER",
        ),
        "google/type/phone_number" => {
            let short_code = message("ShortCode", "string region_code, string number");
            let kind = "oneof kind { string e164_number = 1; ShortCode short_code = 2; }";
            format!("message PhoneNumber {{ {short_code} {kind} string extension = 3; }}")
        }
        "google/type/postal_address" => message(
            "PostalAddress",
            "int32 revision, string region_code, string language_code, string postal_code, \
             string sorting_code, string administrative_area, string locality, \
             string sublocality, repeated string address_lines, repeated string recipients, \
             string organization",
        ),
        "google/type/quaternion" => message("Quaternion", "double x, double y, double z, double w"),
        "google/type/timeofday" => message(
            "TimeOfDay",
            "int32 hours, int32 minutes, int32 seconds, int32 nanos",
        ),
        _ => return None,
    })
}
