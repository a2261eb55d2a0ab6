//! Excel and ODS.

use std::io::Cursor;

use anyhow::Context;
use calamine::{Data, ExcelDateTime, Reader, SheetType, SheetVisible};
use jiff::SignedDuration;

use super::guard::guarded;
use super::{end_row, stored_date, write_cell};
use crate::diagnostic::{Error, Note, NoteCode, Result, quoted, some_of};

/// The `wanted` sheet of the workbook in `bytes`, or its first that is not hidden, with a line for each row.
/// The note names the sheet, unless the user did.
pub fn sheet_as_csv(bytes: &[u8], source: &str, wanted: Option<&str>) -> Result<(Vec<u8>, Option<Note>)> {
    let cannot_read = || format!("cannot read {source} as an Excel or ODS workbook");
    let mut workbook =
        guarded(source, || calamine::open_workbook_auto_from_rs(Cursor::new(bytes))).with_context(cannot_read)?;
    let sheets: Vec<_> = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).collect();
    let chosen = match wanted {
        Some(name) => sheets.iter().find(|sheet| sheet.name.to_lowercase() == name.to_lowercase()),
        None => sheets.iter().find(|sheet| sheet.visible == SheetVisible::Visible),
    };
    let all = some_of(sheets.iter().map(|sheet| quoted(&sheet.name)), 10);
    let Some(name) = chosen.map(|sheet| sheet.name.clone()) else {
        let which = wanted.map_or_else(|| "to show".to_owned(), |name| format!("named {}", quoted(name)));
        return Err(Error::data(format!("{source} has no sheet {which}")).help(format!("--sheet picks one of {all}")));
    };
    let is_only = sheets.len() == 1;
    let others = if is_only { String::new() } else { format!(" --sheet picks among {all}.") };
    let note = Note::new(NoteCode::Sheet, format!("Read the sheet {} of {source}.{others}", quoted(&name)))
        .routine_if(is_only);

    let cells = guarded(source, || workbook.worksheet_range(&name)).with_context(cannot_read)?;
    let quoting = csv_core::Writer::new();
    let rows_above = cells.start().map_or(0, |(row, _)| row as usize);
    let mut text = vec![b'\n'; rows_above];
    for row in cells.rows() {
        for cell in row {
            match as_date(cell) {
                Some(date) => text.extend(stored_date(date).to_string().bytes()),
                None => write_cell(&quoting, as_text(cell).as_bytes(), &mut text),
            }
            text.push(b',');
        }
        end_row(&mut text);
    }
    Ok((text, wanted.is_none().then_some(note)))
}

/// A time without a day, like a duration, is a share of a day.
fn as_text(cell: &Data) -> String {
    if let Data::DurationIso(text) = cell
        && let Ok(duration) = text.parse::<SignedDuration>()
    {
        return duration.div_duration_f64(SignedDuration::from_hours(24)).to_string();
    }
    // A line break within a cell would put every later row on a line that is not its number.
    cell.to_string().replace("\r\n", " ").replace(['\r', '\n'], " ")
}

/// As ISO 8601 writes it.
fn as_date(cell: &Data) -> Option<String> {
    match cell {
        Data::DateTime(moment) if moment.is_datetime() && moment.as_f64() >= 1.0 => Some(as_iso(moment)),
        Data::DateTimeIso(text) => text.parse::<jiff::civil::Date>().is_ok().then(|| text.clone()),
        _ => None,
    }
}

fn as_iso(moment: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, millisecond) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, millisecond) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date}T{hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date}T{hour:02}:{minute:02}:{second:02}.{millisecond:03}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dates_and_times_of_ods_are_read_as_those_of_excel() {
        assert_eq!(as_text(&Data::DurationIso("PT06H00M00S".to_owned())), "0.25");
        assert_eq!(as_date(&Data::DateTimeIso("2024-01-02T06:30:00".to_owned())).unwrap(), "2024-01-02T06:30:00");
    }
}
