//! Decodes pictures with care, and writes them as programs and providers take them.

use std::io::Cursor;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use perch_protocol::{Image, Problem, ProblemCode};
use sha2::{Digest, Sha256};

/// This is above the 50 megapixels of a phone's camera.
const MAX_PIXELS: u64 = 64_000_000;
const MAX_DECODER_BYTES: u64 = 512 << 20;
/// Models shrink anything larger anyway, and a photo as PNG would be tens of megabytes.
const CLIPBOARD_SIDE: u32 = 4096;
/// One picture over a provider's limit would make it refuse every later request of the chat.
const MODEL_SIDE: u32 = 2000;
const MODEL_PNG_BYTES: usize = 1 << 20;

/// Tells by its first bytes whether a file is a picture of a kind that Perch can read.
pub fn is_picture(bytes: &[u8]) -> bool {
    format_of(bytes).is_some()
}

/// Tells the media type of such a picture by its first bytes.
pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    format_of(bytes).map(|format| format.to_mime_type())
}

/// Gives a PNG, since paste handlers ask the clipboard for nothing else. A file that is no picture gives `None`.
pub async fn for_clipboard(bytes: Arc<Vec<u8>>) -> Result<Option<Vec<u8>>, Problem> {
    off_the_runtime(move || upright_png(&bytes)).await
}

/// Gives a picture that every provider takes. A file that is no picture gives `None`.
pub async fn for_model(bytes: Arc<Vec<u8>>) -> Result<Option<Image>, Problem> {
    off_the_runtime(move || upright(&bytes, MODEL_SIDE)?.as_ref().map(encode_for_model).transpose()).await
}

/// Decoding takes its time, and a decoder may panic on a damaged file.
async fn off_the_runtime<T: Send + 'static>(
    convert: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let converted = perch_tasks::isolated(convert).await;
    converted.map_err(|_| ProblemCode::BadRequest.because("This image cannot be decoded."))?
}

fn upright_png(bytes: &[u8]) -> Result<Option<Vec<u8>>, Problem> {
    upright(bytes, CLIPBOARD_SIDE)?.as_ref().map(png).transpose()
}

/// PNG keeps the text of a screenshot sharp, so only a picture that is too large for it becomes a JPEG.
fn encode_for_model(image: &DynamicImage) -> Result<Image, Problem> {
    let mut media_type = "image/png";
    let mut bytes = png(&image.to_rgba8().into())?;
    if bytes.len() > MODEL_PNG_BYTES {
        media_type = "image/jpeg";
        bytes.clear();
        image.to_rgb8().write_to(&mut Cursor::new(&mut bytes), ImageFormat::Jpeg).map_err(damaged)?;
    }
    let id = format!("{:x}", Sha256::digest(&bytes))[..32].to_owned();
    Ok(Image { id, media_type: media_type.to_owned(), data: STANDARD.encode(bytes) })
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled)
}

fn damaged(error: ImageError) -> Problem {
    ProblemCode::BadRequest.because(format!("This image cannot be decoded: {error}"))
}

fn upright(bytes: &[u8], longest_side: u32) -> Result<Option<DynamicImage>, Problem> {
    let Some(format) = format_of(bytes) else { return Ok(None) };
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
    if width.max(height) > longest_side {
        image = image.thumbnail(longest_side, longest_side);
    }
    image.apply_orientation(orientation);
    Ok(Some(image))
}

fn png(image: &DynamicImage) -> Result<Vec<u8>, Problem> {
    let mut png = Vec::new();
    image
        .write_with_encoder(PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Sub))
        .map_err(damaged)?;
    Ok(png)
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
