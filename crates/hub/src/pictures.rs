//! Decodes pictures with care, and writes them as programs and providers take them.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use perch_protocol::{Image, Problem, ProblemCode};
use sha2::{Digest, Sha256};

/// Above the 50 megapixels of a phone's camera.
const MAX_PIXELS: u64 = 64_000_000;
const MAX_DECODER_BYTES: u64 = 512 << 20;
/// Models shrink anything larger anyway, and a photo as PNG would be tens of megabytes.
const CLIPBOARD_SIDE: u32 = 4096;
/// One picture over a provider's limit would make it refuse every later request of the chat.
const MODEL_SIDE: u32 = 2000;
const MODEL_PNG_BYTES: usize = 1 << 20;

/// `None` for a file that is no image. Paste handlers ask the clipboard for PNG and nothing else.
pub(crate) fn upright_png(bytes: &[u8]) -> Result<Option<Vec<u8>>, Problem> {
    upright(bytes, CLIPBOARD_SIDE)?.as_ref().map(png).transpose()
}

/// `None` for a file that is no image.
pub(crate) async fn for_model(bytes: std::sync::Arc<Vec<u8>>) -> Result<Option<Image>, Problem> {
    let convert = move || {
        let Some(image) = upright(&bytes, MODEL_SIDE)? else { return Ok(None) };
        let (mut media_type, mut bytes) = ("image/png", png(&image.to_rgba8().into())?);
        if bytes.len() > MODEL_PNG_BYTES {
            (media_type, bytes) = ("image/jpeg", Vec::new());
            image.to_rgb8().write_to(&mut Cursor::new(&mut bytes), ImageFormat::Jpeg).map_err(damaged)?;
        }
        let id = format!("{:x}", Sha256::digest(&bytes))[..32].to_owned();
        Ok(Some(Image { id, media_type: media_type.to_owned(), data: STANDARD.encode(bytes) }))
    };
    tokio::task::spawn_blocking(convert)
        .await
        .map_err(|_| ProblemCode::BadRequest.because("This image cannot be decoded."))?
}

fn damaged(error: ImageError) -> Problem {
    ProblemCode::BadRequest.because(format!("This image cannot be decoded: {error}"))
}

fn upright(bytes: &[u8], longest_side: u32) -> Result<Option<DynamicImage>, Problem> {
    let Some(format) = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled) else { return Ok(None) };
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
