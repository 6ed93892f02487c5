//! Checks each page of a listing before the S3 client reads it.
//!
//! The client takes any XML without entries for an empty directory, and any page without a token
//! for the last one. A proxy's HTML page would then look like a broker that has no files. And the
//! client fails a whole page for one key that it cannot spell, such as one with `//`.

use std::pin::Pin;

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::path::Path as Key;

/// The keys that were taken out of a page, because no request can name them.
#[derive(Clone, Debug)]
pub struct OddKeys(pub Vec<String>);

/// Why an answer with the status 200 is not taken for a listing.
#[derive(Debug, thiserror::Error)]
pub enum Doubt {
    /// It has the error's code.
    #[error("S3 answered a listing with the error {0}")]
    Error(String),
    #[error(
        "the answer is not a listing of a bucket. Check that AWS_ENDPOINT_URL is the S3 address, \
         and not that of a web console or a proxy"
    )]
    NoListing,
    #[error("the listing breaks off before its end")]
    CutShort,
    #[error(
        "the server sent only a part of the listing, and no way to get the rest. It must support \
         ListObjectsV2"
    )]
    NoToken,
}

/// Makes HTTP clients that check listings.
#[derive(Debug)]
pub struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let inner = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Checking(inner)))
    }
}

#[derive(Debug)]
struct Checking(HttpClient);

impl HttpService for Checking {
    fn call<'service, 'future>(
        &'service self,
        request: HttpRequest,
    ) -> Pin<Box<dyn Future<Output = Result<HttpResponse, HttpError>> + Send + 'future>>
    where
        'service: 'future,
    {
        Box::pin(self.send(request))
    }
}

impl Checking {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let query = request.uri().query().unwrap_or_default();
        let is_listing = query.split('&').any(|pair| pair == "list-type=2");
        let response = self.0.execute(request).await?;
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (mut head, body) = response.into_parts();
        let bytes = body.bytes().await;
        let bytes = bytes.map_err(|cause| HttpError::new(HttpErrorKind::Interrupted, cause))?;
        let page = String::from_utf8_lossy(&bytes);
        if let Err(doubt) = check(&page) {
            // The client tries an interrupted request again, and gives up on one it cannot decode.
            let kind = match doubt {
                Doubt::Error(_) | Doubt::CutShort => HttpErrorKind::Interrupted,
                Doubt::NoListing | Doubt::NoToken => HttpErrorKind::Decode,
            };
            return Err(HttpError::new(kind, doubt));
        }
        let mut odd = Vec::new();
        let page = without_odd_keys(&page, "Contents", "Key", &mut odd);
        let page = without_odd_keys(&page, "CommonPrefixes", "Prefix", &mut odd);
        head.extensions.insert(OddKeys(odd));
        Ok(HttpResponse::from_parts(head, page.into()))
    }
}

/// The text of the first element of this name. A key cannot pass for one, since its `<` is escaped.
fn text_of<'a>(xml: &'a str, element: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{element}>"))?;
    let (text, _) = rest.split_once('<')?;
    Some(text)
}

/// The code of an error, without anything that could repeat the request.
pub fn error_code(xml: &str) -> String {
    let code = text_of(xml, "Code").unwrap_or_default().chars();
    code.take_while(char::is_ascii_alphanumeric)
        .take(40)
        .collect()
}

fn check(page: &str) -> Result<(), Doubt> {
    // A declaration and comments may come before the first element.
    let mut tags = page.split('<').skip(1);
    let first = tags.find(|tag| !tag.starts_with(['?', '!']));
    let root = first.and_then(|tag| tag.split([' ', '\t', '\r', '\n', '>']).next());
    let root = match root {
        // Some imitations of S3 have the second name.
        Some(root @ ("ListBucketResult" | "ListBucketV2Result")) => root,
        Some("Error") => return Err(Doubt::Error(error_code(page))),
        _ => return Err(Doubt::NoListing),
    };
    if !page.contains(&format!("</{root}>")) {
        return Err(Doubt::CutShort);
    }
    let is_truncated =
        text_of(page, "IsTruncated").is_some_and(|flag| flag.trim().eq_ignore_ascii_case("true"));
    let token = text_of(page, "NextContinuationToken").unwrap_or_default();
    if is_truncated && token.trim().is_empty() {
        return Err(Doubt::NoToken);
    }
    Ok(())
}

/// The page without the entries whose `field` has an empty part, a dot or a control character.
fn without_odd_keys(page: &str, entry: &str, field: &str, odd: &mut Vec<String>) -> String {
    let opening = format!("<{entry}>");
    let closing = format!("</{entry}>");
    let mut kept = String::with_capacity(page.len());
    for piece in page.split_inclusive(&closing) {
        let start = piece.find(&opening).unwrap_or(piece.len());
        match text_of(&piece[start..], field) {
            Some(key) if is_odd(key) => {
                odd.push(key.into());
                kept.push_str(&piece[..start]);
            }
            _ => kept.push_str(piece),
        }
    }
    kept
}

/// The client would drop a slash at the start, and so ask for another object.
fn is_odd(escaped_key: &str) -> bool {
    escaped_key.starts_with('/') || Key::parse(escaped_key).is_err() || has_control(escaped_key)
}

/// XML spells a control character as a number, such as `&#13;` or `&#x0D;`.
fn has_control(escaped_key: &str) -> bool {
    for rest in escaped_key.split("&#").skip(1) {
        let digits = rest.split(';').next().unwrap_or_default();
        let number = match digits.strip_prefix('x') {
            Some(hex) => u8::from_str_radix(hex, 16),
            None => digits.parse(),
        };
        if number.is_ok_and(|number| number.is_ascii_control()) {
            return true;
        }
    }
    false
}
