//! Gets a file from the browser to the program in a pane.

use std::io::Cursor;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};
use perch_panes::{Action, Message, PaneError};
use perch_protocol::{Attached, Device, PaneId, Problem, ProblemCode, clip, limits};

use crate::Hub;

/// Above the 50 megapixels of a phone's camera.
const MAX_PIXELS: u64 = 64_000_000;
const MAX_DECODER_BYTES: u64 = 512 << 20;
/// Models shrink anything larger anyway, and a photo as PNG would be tens of megabytes.
const LONGEST_SIDE: u32 = 4096;

impl Hub {
    pub async fn attach(
        &self,
        device: &Device,
        pane: &PaneId,
        name: &str,
        bytes: Vec<u8>,
        add_to_draft: bool,
    ) -> Result<Attached, Problem> {
        if bytes.is_empty() || bytes.len() > limits::FILE_BYTES {
            return Err(ProblemCode::BadRequest.because("A file must have between 1 byte and 25 MiB."));
        }
        let card = self.card(pane).await?;
        // Checked again just before typing; this only spares the user's clipboard.
        if let Some(ask) = card.ask.as_ref().filter(|ask| !ask.options.is_empty()) {
            return Err(PaneError::Dialog(clip(&ask.prompt, 200)).into());
        }
        // There is one clipboard, and decoding takes much memory.
        let _turn = self.0.attaching.lock().await;
        let converted = tokio::task::spawn_blocking(move || upright_png(&bytes).map(|png| png.ok_or(bytes)));
        let converted =
            converted.await.map_err(|_| ProblemCode::BadRequest.because("This image cannot be decoded."))??;
        let host = self.0.panes.host();
        let staged = match converted {
            Ok(png) => host.stage("image.png", png).await.map(|path| (path, true)),
            Err(other) => host.stage(name, other).await.map(|path| (path, false)),
        };
        let (path, is_image) =
            staged.map_err(|error| ProblemCode::Internal.because(format!("Cannot stage the file: {error}.")))?;

        let by_clipboard = is_image && host.copy_image(&path).await;
        let (action, how) = match (by_clipboard, is_image) {
            (true, _) => {
                (Action::PasteClipboard { add_to_draft }, "The image is on the clipboard, and Ctrl-V was pressed.")
            }
            (false, true) => {
                (type_path(&path, add_to_draft), "No clipboard works on that machine, so the image's path was typed.")
            }
            (false, false) => (type_path(&path, add_to_draft), "The file's path was typed."),
        };
        self.type_into(device, card, format!("Attached {} as {path}", clip(name, 100)), action).await?;
        Ok(Attached { path, by_clipboard, message: how.to_owned() })
    }
}

fn type_path(path: &str, add_to_draft: bool) -> Action {
    Action::Send(Message { text: format!("{path} "), add_to_draft, ..Message::default() })
}

/// `None` for a file that is no image. Paste handlers ask the clipboard for PNG and nothing else.
fn upright_png(bytes: &[u8]) -> Result<Option<Vec<u8>>, Problem> {
    let Some(format) = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled) else { return Ok(None) };
    let damaged = |error| ProblemCode::BadRequest.because(format!("This image cannot be decoded: {error}"));
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODER_BYTES);
    reader.limits(limits);

    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(ProblemCode::TooLarge.because(format!(
            "The image has {width} × {height} pixels; 64 megapixels is the most. Send a smaller copy."
        )));
    }
    let orientation = decoder.orientation().map_err(damaged)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    if width.max(height) > LONGEST_SIDE {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    image.apply_orientation(orientation);
    let mut png = Vec::new();
    image
        .write_with_encoder(PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Sub))
        .map_err(damaged)?;
    Ok(Some(png))
}

#[cfg(test)]
mod tests {
    use image::codecs::jpeg::JpegEncoder;
    use image::{ExtendedColorType, ImageEncoder};

    use super::*;

    /// Sixteen pixels wide and eight high, with a note to turn it a quarter.
    fn sideways_jpeg() -> Vec<u8> {
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new(&mut jpeg);
        encoder.set_exif_metadata(b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".to_vec()).unwrap();
        encoder.write_image(&[0; 128], 16, 8, ExtendedColorType::L8).unwrap();
        jpeg
    }

    #[test]
    fn a_photo_becomes_an_upright_png_and_other_files_stay() {
        let png =
            image::load_from_memory_with_format(&upright_png(&sideways_jpeg()).unwrap().unwrap(), ImageFormat::Png)
                .unwrap();
        assert_eq!((png.width(), png.height()), (8, 16));
        assert_eq!(upright_png(b"%PDF-1.7"), Ok(None));
        assert_eq!(upright_png(b"\x89PNG\r\n\x1a\nbroken").unwrap_err().code, ProblemCode::BadRequest);
    }

    #[test]
    fn an_image_that_claims_to_be_huge_is_refused_by_its_header() {
        let mut jpeg = sideways_jpeg();
        let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
        jpeg[frame + 5..frame + 9].copy_from_slice(&[0x27, 0x10, 0x27, 0x10]);
        assert!(upright_png(&jpeg).unwrap_err().message.contains("10000 × 10000"));
    }
}
