//! Reads `JsonSerDe`'s rows: a JSON object on each line. Values are only located until their column is asked for.

use std::fmt;

use arrow::array::ArrayRef;
use dovetail_functions::{HiveType, text};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer as _, Serialize};
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::{Grid, TimestampFormats};
use crate::properties::Properties;
use crate::rows::nested::{self, Fields, Syntax};
use crate::rows::primitives::Spelling;
use crate::rows::{BadRecord, Decoded, Records, RowDecoder, Span};
use crate::{Error, ReadRequest, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JsonFormat {
    allows_empty_lines: bool,
    timestamp_formats: Vec<String>,
}

impl JsonFormat {
    pub(super) fn new(properties: &Properties) -> Result<Self> {
        if let Some(format) = properties.get("json.binary.format").filter(|name| !name.eq_ignore_ascii_case("base64")) {
            return Err(Error::Unsupported(format!("json.binary.format={format} is not supported")));
        }
        let timestamp_formats = TimestampFormats::patterns(properties)?;
        Ok(Self { allows_empty_lines: properties.flag("text.null.empty.line"), timestamp_formats })
    }
}

pub(super) struct Decoder {
    fields: Vec<(String, HiveType)>,
    allows_empty_lines: bool,
    syntax: Json,
    grid: Grid,
}

impl Decoder {
    pub fn new(format: &JsonFormat, request: &ReadRequest) -> Result<Self> {
        let timestamp_formats = TimestampFormats::new(&format.timestamp_formats)?;
        Ok(Self {
            fields: request.columns.iter().map(|column| (column.name.clone(), column.ty.clone())).collect(),
            allows_empty_lines: format.allows_empty_lines,
            syntax: Json(Spelling { binary_as_base64: true, timestamp_formats, ..Spelling::default() }),
            grid: Grid::new(request),
        })
    }
}

impl RowDecoder for Decoder {
    fn split(&mut self, records: &Records) -> Decoded<usize> {
        self.grid.fill(records, |record, line, members| match line {
            [] if self.allows_empty_lines => Ok(()),
            [] => Err(BadRecord::new(record, "an empty line is not JSON; text.null.empty.line=true allows it")),
            _ => self.syntax.members(records.bytes, record, 0, &self.fields, members),
        })
    }

    fn column(&mut self, bytes: &[u8], column: usize, rows: &[u32]) -> Decoded<ArrayRef> {
        nested::column(&self.syntax, bytes, &self.grid.cells(column, rows), &self.fields[column].1, 0)
    }
}

struct Json(Spelling);

impl Syntax for Json {
    const LAST_KEY_WINS: bool = true;

    fn is_null(&self, bytes: &[u8], cell: Span) -> bool {
        matches!(cell.of(bytes), None | Some(b"null"))
    }

    fn primitives(&self, bytes: &[u8], cells: &[Span], ty: &HiveType) -> Decoded<ArrayRef> {
        let (mut texts, mut spans) = (Vec::new(), Vec::with_capacity(cells.len()));
        for &cell in cells {
            spans.push(match cell.of(bytes) {
                None | Some(b"null") => Span::NULL,
                Some(value) => {
                    let start = texts.len();
                    write_as(ty, value, &mut texts).map_err(|error| bad(cell, error))?;
                    Span::new(start, texts.len())
                }
            });
        }
        Ok(self.0.column(&texts, &spans, ty)?)
    }

    fn items(&self, bytes: &[u8], cell: Span, _: usize, items: &mut Vec<Span>) -> Decoded<()> {
        let each = EachItem(|item| items.push(Span::locate(item, bytes)));
        parse(cell.of(bytes).unwrap_or_default(), |json| json.deserialize_seq(each)).map_err(|error| bad(cell, error))
    }

    fn entries(&self, bytes: &[u8], cell: Span, _: usize, entries: &mut Vec<(Span, Span)>) -> Decoded<()> {
        each_entry(bytes, cell, |key, value| entries.push((Span::locate(key, bytes), value)))
    }

    fn members(&self, bytes: &[u8], cell: Span, _: usize, fields: &Fields, members: &mut [Span]) -> Decoded<()> {
        let (mut unescaped, mut expected) = (Vec::new(), 0);
        each_entry(bytes, cell, |key, value| {
            unescaped.clear();
            let name = unquoted(key).unwrap_or_else(|| write_string(key, &mut unescaped).map_or(key, |()| &unescaped));
            if let Some(index) = field_named(name, fields, expected) {
                members[index] = value;
                expected = index + 1;
            }
        })
    }
}

/// Keys mostly come in the columns' order, so the search starts at the `expected` one.
fn field_named(name: &[u8], fields: &Fields, expected: usize) -> Option<usize> {
    if fields.get(expected).is_some_and(|(field, _)| field.as_bytes() == name) {
        return Some(expected);
    }
    let is_named = |&index: &usize| {
        let field = &fields[index].0;
        let lower = |text: &str| text.to_lowercase();
        field.as_bytes().eq_ignore_ascii_case(name) || (!field.is_ascii() && lower(field) == lower(&super::utf8(name)))
    };
    let by_position = || str::from_utf8(name.strip_prefix(b"_col")?).ok()?.parse().ok().filter(|&at| at < fields.len());
    (expected..fields.len()).chain(0..expected).find(is_named).or_else(by_position)
}

/// Writes a value as the delimited text of `ty`, converted as leniently as Jackson does it.
fn write_as(ty: &HiveType, value: &[u8], out: &mut Vec<u8>) -> serde_json::Result<()> {
    let start = out.len();
    let is_string = value.starts_with(b"\"");
    let is_fraction =
        !is_string && matches!(value, [b'-' | b'0'..=b'9', ..] if value.iter().any(|c| b".eE".contains(c)));
    match value {
        [b'{' | b'[', ..] if *ty == HiveType::String => {
            return serde_json::to_writer(out, &serde_json::from_slice::<serde_json::Value>(value)?);
        }
        [b'{' | b'[', ..] => return Err(de::Error::custom(format!("an object or array is not a value of type {ty}"))),
        _ if is_string => write_string(value, out)?,
        _ if is_fraction && ty.is_string() => text::write_f64(text::parse_f64(value).unwrap_or_default(), out),
        _ => out.extend_from_slice(value),
    }
    let written = text::trim(&out[start..]);
    let number = || text::parse_f64(written).or((value == b"true").then_some(1.0));
    let whole = || text::parse_i64(written).filter(|_| !is_fraction);
    let int = || whole().map_or_else(|| number().unwrap_or(0.0) as i32, |whole| whole as i32);
    let replacement = match ty {
        HiveType::Boolean => {
            let truth = written == b"true" || (!is_string && whole().is_some_and(|whole| whole != 0));
            out.truncate(start);
            text::write_bool(truth, out);
            return Ok(());
        }
        HiveType::TinyInt => (int() as i8).into(),
        HiveType::SmallInt => (int() as i16).into(),
        HiveType::Int => int().into(),
        HiveType::BigInt => whole().unwrap_or_else(|| number().unwrap_or(0.0) as i64),
        HiveType::Float | HiveType::Double if text::parse_f64(written).is_none() => (value == b"true").into(),
        HiveType::Date if text::parse_date(written).is_none() => {
            return Err(de::Error::custom(format!("{} is not a date such as \"2024-01-31\"", super::utf8(value))));
        }
        _ => return Ok(()),
    };
    out.truncate(start);
    text::write_i64(replacement, out);
    Ok(())
}

/// The text of a string that has no escapes.
fn unquoted(value: &[u8]) -> Option<&[u8]> {
    // With no early exit, the search is vectorised.
    let has_escapes = value.iter().fold(false, |found, &byte| found | (byte == b'\\'));
    value.strip_prefix(b"\"")?.strip_suffix(b"\"").filter(|_| !has_escapes)
}

fn write_string(quoted: &[u8], out: &mut Vec<u8>) -> serde_json::Result<()> {
    let Some(text) = unquoted(quoted) else { return parse(quoted, |json| json.deserialize_bytes(AppendTo(out))) };
    out.extend_from_slice(text);
    Ok(())
}

fn each_entry(bytes: &[u8], cell: Span, mut each: impl FnMut(&[u8], Span)) -> Decoded<()> {
    let each = EachEntry(|key, value| each(key, Span::locate(value, bytes)));
    parse(cell.of(bytes).unwrap_or_default(), |json| json.deserialize_map(each)).map_err(|error| bad(cell, error))
}

type Parser<'a> = Deserializer<serde_json::de::StrRead<'a>>;

/// Text after the value is an error: it would be a second row, lost.
fn parse<'a>(text: &'a [u8], visit: impl FnOnce(&mut Parser<'a>) -> serde_json::Result<()>) -> serde_json::Result<()> {
    // Given bytes, serde_json would check each key and value by itself.
    let text = simdutf8::basic::from_utf8(text).map_err(|_| de::Error::custom("the text is not UTF-8"))?;
    let mut json = Deserializer::from_str(text);
    visit(&mut json)?;
    json.end()
}

fn bad(cell: Span, error: serde_json::Error) -> BadRecord {
    // The position is that in the file, so serde_json's own would mislead.
    let message = error.to_string();
    let reason = message.rsplit_once(" at line ").map_or(message.as_str(), |(reason, _)| reason);
    let start = cell.start + error.column().saturating_sub(1) as u32;
    BadRecord::new(Span { start, ..cell }, format!("bad JSON: {reason}"))
}

struct EachEntry<F>(F);

impl<'a, F: FnMut(&'a [u8], &'a [u8])> Visitor<'a> for EachEntry<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            self.0(key.get().as_bytes(), value.get().as_bytes());
        }
        Ok(())
    }
}

struct EachItem<F>(F);

impl<'a, F: FnMut(&'a [u8])> Visitor<'a> for EachItem<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.0(item.get().as_bytes());
        }
        Ok(())
    }
}

struct AppendTo<'a>(&'a mut Vec<u8>);

impl Visitor<'_> for AppendTo<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<(), E> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}
