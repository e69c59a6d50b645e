//! `perch sessions`, `perch export` and `perch import`.

use std::io::Read;
use std::path::Path;

use perch_chat::ToolOptions;
use perch_config::{Places, local_time};
use perch_protocol::ExportFormat;
use perch_store::Store;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::print::{announce, open_chats};
use crate::error::Error;
use crate::terminal;

const MAX_IMPORT_BYTES: u64 = 1 << 30;
const SHORTEST_MESSAGE: usize = 20;

pub async fn list(places: Places, all: bool) -> Result<(), Error> {
    let chats = open_chats(&places, ToolOptions::default()).await?;
    let mut rows = vec![["ID", "MODIFIED", "MSGS", "MODEL", "LAST MESSAGE"].map(str::to_owned)];
    for (id, chat) in chats.sessions.listing((!all).then_some("."), u32::MAX).await? {
        let model = chat.summary.model.unwrap_or(chat.totals.last_model);
        let cells = [
            id,
            local_time(chat.summary.modified_at),
            chat.totals.messages.to_string(),
            model,
            chat.totals.last_message,
        ];
        rows.push(cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { cell.replace(char::is_control, "") }));
    }
    let widths = [0, 1, 2, 3].map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0) + 2);
    let columns = rustix::termios::tcgetwinsize(std::io::stdout()).map_or(usize::MAX, |size| size.ws_col.into());
    let room = columns.saturating_sub(widths.iter().sum()).max(SHORTEST_MESSAGE);
    for row in rows {
        let start: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width()))).collect();
        terminal::println(&(start + &fit(&row[4], room)))?;
    }
    Ok(terminal::println(&Store::path(&places.data).display().to_string())?)
}

fn fit(text: &str, columns: usize) -> String {
    let mut used = 0;
    let fits = |ch: &char| {
        used += ch.width().unwrap_or(0);
        used < columns
    };
    if text.width() <= columns { text.to_owned() } else { text.chars().take_while(fits).chain(['…']).collect() }
}

pub async fn export(places: Places, id: Option<&str>, format: ExportFormat) -> Result<(), Error> {
    let chats = open_chats(&places, ToolOptions::default()).await?;
    let session = chats.sessions.resolve(id, ".").await?;
    let export = chats.exports.export(&session, format).await?;
    Ok(terminal::print(&export.text)?)
}

pub async fn import(places: Places, file: &Path) -> Result<(), Error> {
    let name = file.display().to_string();
    let mut bytes = Vec::new();
    let source = std::fs::File::open(if name == "-" { Path::new("/dev/stdin") } else { file });
    let size = source
        // A file's size is known at once; a pipe's only by reading it.
        .and_then(|source| match source.metadata()?.len() {
            size if size > MAX_IMPORT_BYTES => Ok(size),
            _ => Ok(source.take(MAX_IMPORT_BYTES + 1).read_to_end(&mut bytes)? as u64),
        })
        .map_err(|error| Error::Failed(format!("Cannot read {name}: {error}")))?;
    if size > MAX_IMPORT_BYTES {
        return Err(Error::Failed(format!("{name} is larger than 1 GiB.")));
    }
    let chats = open_chats(&places, ToolOptions::default()).await?;
    let id = chats.exports.import(&name, bytes).await?;
    announce(&places).await;
    Ok(terminal::println(id.as_str())?)
}
