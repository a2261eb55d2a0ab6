//! The values of one Parquet column, as numbers or as the cells that a CSV file would have.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, DataType};
use parquet::schema::types::ColumnDescriptor;

use super::{stored_date, write_cell};
use crate::numeric::vector;

const NANOS_PER_DAY: i128 = 86_400_000_000_000;

pub enum DecodedColumn {
    /// NaN for a null.
    Numbers(Vec<f64>),
    Cells(WrittenCells),
}

impl DecodedColumn {
    pub fn text_length(&self) -> usize {
        if let Self::Cells(cells) = self { cells.text.len() } else { 0 }
    }
}

/// The CSV text of each row's cell.
pub struct WrittenCells {
    text: Vec<u8>,
    /// Where each starts, and last where the last one ends.
    starts: Vec<usize>,
}

impl WrittenCells {
    pub fn cell(&self, row: usize) -> &[u8] {
        &self.text[self.starts[row]..self.starts[row + 1]]
    }
}

/// What a column's stored whole numbers or bytes stand for.
#[derive(Clone, Copy, PartialEq)]
enum Annotation {
    Plain,
    Unsigned,
    /// With so many decimal places.
    Decimal(usize),
    Date,
    /// Since 1970, in units of so many nanoseconds.
    Timestamp(i128),
    /// Since midnight, in units of so many nanoseconds.
    Time(i128),
    Float16,
    Uuid,
}

impl Annotation {
    fn of(column: &ColumnDescriptor) -> Result<Self> {
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        // Older writers only give the converted type.
        Ok(match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(kind)), _) => Self::Timestamp(nanos(&kind.unit)),
            (Some(LogicalType::Time(kind)), _) => Self::Time(nanos(&kind.unit)),
            (Some(LogicalType::Float16), _) => Self::Float16,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, ConvertedType::TIMESTAMP_MILLIS) => Self::Timestamp(nanos(&TimeUnit::MILLIS)),
            (_, ConvertedType::TIMESTAMP_MICROS) => Self::Timestamp(nanos(&TimeUnit::MICROS)),
            (_, ConvertedType::TIME_MILLIS) => Self::Time(nanos(&TimeUnit::MILLIS)),
            (_, ConvertedType::TIME_MICROS) => Self::Time(nanos(&TimeUnit::MICROS)),
            (_, ConvertedType::DATE) => Self::Date,
            (_, ConvertedType::DECIMAL) => {
                Self::Decimal(u8::try_from(column.type_scale()).context("its scale is out of range")?.into())
            }
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            _ => Self::Plain,
        })
    }

    fn write_whole(self, value: i128, out: &mut String) -> Result<()> {
        let moment = |nanos: i128| -> Result<_> {
            let instant = Timestamp::UNIX_EPOCH.checked_add(SignedDuration::from_nanos_i128(nanos));
            Ok(Offset::UTC.to_datetime(instant.context("a date is out of range")?))
        };
        match self {
            Self::Decimal(places @ 1..) => {
                let digits = format!("{:0>1$}", value.unsigned_abs(), places + 1);
                let (whole, fraction) = digits.split_at(digits.len() - places);
                write!(out, "{}{whole}.{fraction}", if value < 0 { "-" } else { "" })
            }
            Self::Date => write!(out, "{}", stored_date(moment(value * NANOS_PER_DAY)?.date())),
            Self::Timestamp(unit) => write!(out, "{}", stored_date(moment(value * unit)?)),
            Self::Time(unit) => write!(out, "{}", moment(value * unit)?.time()),
            _ => write!(out, "{value}"),
        }?;
        Ok(())
    }

    /// For a column of bytes that are not text.
    fn write_bytes(self, bytes: &[u8], out: &mut String) -> Result<()> {
        match (self, bytes) {
            (Self::Decimal(_), _) => big_endian(bytes).and_then(|value| self.write_whole(value, out)),
            (Self::Float16, &[low, high]) => write_float(half::f16::from_le_bytes([low, high]).to_f32(), out),
            _ => bytes.iter().try_for_each(|byte| Ok(write!(out, "{byte:02x}")?)),
        }
    }
}

/// A signed whole number of any length, as long as it fits.
fn big_endian(bytes: &[u8]) -> Result<i128> {
    let sign = if bytes.first().is_some_and(|&first| first >= 0x80) { -1 } else { 0 };
    let push = |value: i128, &byte: &u8| value.checked_mul(256)?.checked_add(byte.into());
    bytes.iter().try_fold(sign, push).context("a decimal has more than 38 digits")
}

/// With the fewest digits that give it back, as a CSV file of that type would have it.
fn write_float(value: impl zmij::Float, out: &mut String) -> Result<()> {
    out.push_str(zmij::Buffer::new().format(value));
    Ok(())
}

/// Some consecutive rows of one column of a row group.
pub struct ColumnRows<'a> {
    pub column: &'a ColumnDescriptor,
    pub skipped: usize,
    pub count: usize,
}

/// The values that are not null, and for each row how far down the schema its value is defined.
struct Values<T> {
    present: Vec<T>,
    levels: Vec<i16>,
}

impl ColumnRows<'_> {
    /// Numbers are only given if the caller `takes_numbers`, and their text would be read as just those numbers.
    /// `spare` is memory to hold them.
    pub fn decode(&self, reader: ColumnReader, takes_numbers: bool, spare: Vec<f64>) -> Result<DecodedColumn> {
        let annotation = Annotation::of(self.column)?;
        let is_plain = takes_numbers && annotation == Annotation::Plain;
        let is_unsigned = annotation == Annotation::Unsigned;
        match reader {
            ColumnReader::DoubleColumnReader(reader) => match self.read_into(reader, spare)? {
                values if is_plain && !vector::any(&values.present, f64::is_infinite) => {
                    Ok(self.numbers(values, |value| value + 0.0))
                }
                values => self.cells(&values, |&value, out| write_float(value, out)),
            },
            ColumnReader::Int32ColumnReader(reader) if is_plain => Ok(self.numbers(self.read(reader)?, f64::from)),
            ColumnReader::Int64ColumnReader(reader) if is_plain => {
                Ok(self.numbers(self.read(reader)?, |value| value as f64))
            }
            ColumnReader::Int32ColumnReader(reader) => self.cells(&self.read(reader)?, |&value, out| {
                annotation.write_whole(if is_unsigned { value.cast_unsigned().into() } else { value.into() }, out)
            }),
            ColumnReader::Int64ColumnReader(reader) => self.cells(&self.read(reader)?, |&value, out| {
                annotation.write_whole(if is_unsigned { value.cast_unsigned().into() } else { value.into() }, out)
            }),
            ColumnReader::Int96ColumnReader(reader) => self.cells(&self.read(reader)?, |value, out| {
                Annotation::Timestamp(1_000).write_whole(value.to_micros().into(), out)
            }),
            ColumnReader::FloatColumnReader(reader) => {
                self.cells(&self.read(reader)?, |&value, out| write_float(value, out))
            }
            ColumnReader::BoolColumnReader(reader) => {
                self.cells(&self.read(reader)?, |value, out| Ok(write!(out, "{value}")?))
            }
            ColumnReader::ByteArrayColumnReader(reader) => self.byte_cells(&self.read(reader)?, annotation),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => self.byte_cells(&self.read(reader)?, annotation),
        }
    }

    fn read<T: DataType>(&self, reader: ColumnReaderImpl<T>) -> Result<Values<T::T>> {
        self.read_into(reader, Vec::new())
    }

    fn read_into<T: DataType>(&self, mut reader: ColumnReaderImpl<T>, mut present: Vec<T::T>) -> Result<Values<T::T>> {
        present.clear();
        present.reserve_exact(self.count);
        let mut values = Values { present, levels: Vec::new() };
        let skipped = reader.skip_records(self.skipped)?;
        let (count, ..) = reader.read_records(self.count, Some(&mut values.levels), None, &mut values.present)?;
        ensure!((skipped, count) == (self.skipped, self.count), "it ends before its last row");
        ensure!(
            values.present.len() == count
                || self.has_value(&values).filter(|&has_value| has_value).count() == values.present.len(),
            "its values do not match its rows"
        );
        Ok(values)
    }

    fn has_value<T>(&self, values: &Values<T>) -> impl Iterator<Item = bool> {
        let full_level = self.column.max_def_level();
        (0..self.count).map(move |row| values.levels.get(row).is_none_or(|&level| level == full_level))
    }

    /// Each row's value, or `None` for a null.
    fn by_row<'v, T>(&self, values: &'v Values<T>) -> impl Iterator<Item = Option<&'v T>> {
        let mut present = values.present.iter();
        self.has_value(values).map(move |has_value| if has_value { present.next() } else { None })
    }

    fn numbers<T: Copy>(&self, values: Values<T>, number: impl Fn(T) -> f64) -> DecodedColumn {
        if values.present.len() == self.count {
            return DecodedColumn::Numbers(values.present.into_iter().map(number).collect());
        }
        DecodedColumn::Numbers(
            self.by_row(&values).map(|value| value.map_or(f64::NAN, |&value| number(value))).collect(),
        )
    }

    /// `write` appends the cell of a value, as it is.
    fn cells<T>(&self, values: &Values<T>, write: impl Fn(&T, &mut String) -> Result<()>) -> Result<DecodedColumn> {
        let mut text = String::new();
        let mut starts = vec![0];
        for value in self.by_row(values) {
            value.into_iter().try_for_each(|value| write(value, &mut text))?;
            starts.push(text.len());
        }
        Ok(DecodedColumn::Cells(WrittenCells { text: text.into_bytes(), starts }))
    }

    fn byte_cells<T: AsBytes>(&self, values: &Values<T>, annotation: Annotation) -> Result<DecodedColumn> {
        if matches!(annotation, Annotation::Decimal(_) | Annotation::Float16 | Annotation::Uuid) {
            return self.cells(values, |value, out| annotation.write_bytes(value.as_bytes(), out));
        }
        let quoting = csv_core::Writer::new();
        let mut cells = WrittenCells { text: Vec::new(), starts: vec![0] };
        for value in self.by_row(values) {
            write_cell(&quoting, value.map_or(&[], AsBytes::as_bytes), &mut cells.text);
            cells.starts.push(cells.text.len());
        }
        Ok(DecodedColumn::Cells(cells))
    }
}
