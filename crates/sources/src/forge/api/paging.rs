//! Reading a list whole, page by page.

use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;

use super::{Answer, Call, Dialect, Fault, Result, text_of};

/// A longer list is refused, since a part of it would pass for the whole.
const LIST_ITEMS: usize = 30_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paging {
    /// Each page names the next in its `Link`.
    Linked,
    /// Only its length and the list's total tell that a page is the last.
    Numbered,
}

impl<T> Answer<T> {
    /// How many items the list says that it has.
    pub fn total(&self) -> Option<usize> {
        text_of(&self.headers, "x-total-count")?.parse().ok()
    }
}

impl Call<'_> {
    pub async fn list<T>(self) -> Result<Vec<T>>
    where
        T: DeserializeOwned + Clone + Send + Sync + 'static,
    {
        self.list_in(Option::<Vec<T>>::unwrap_or_default).await
    }

    /// A list whose pages wrap their items.
    pub async fn list_in<P, T>(self, items_of: fn(P) -> Vec<T>) -> Result<Vec<T>>
    where
        P: DeserializeOwned + Clone + Send + Sync + 'static,
    {
        let (_, size) = self.api.dialect.page_size;
        self.list_by(size, items_of).await
    }

    /// A list that is read in pages of this size.
    pub async fn list_by<P, T>(self, size: usize, items_of: fn(P) -> Vec<T>) -> Result<Vec<T>>
    where
        P: DeserializeOwned + Clone + Send + Sync + 'static,
    {
        let Dialect { name, page_size: (key, _), paging, .. } = *self.api.dialect;
        let list = self.query(key, size);
        let page = |number: usize| list.clone().query("page", number);
        let mut call = if paging == Paging::Numbered { page(1) } else { list.clone() };
        let (mut items, mut empty_pages) = (Vec::new(), 0);
        for number in 1.. {
            let answer = call.answer().await?;
            let (total, Answer { value, next, is_unchanged, .. }) = (answer.total(), answer);
            let before = items.len();
            items.extend(items_of(value));
            let length = items.len() - before;
            empty_pages += usize::from(length == 0);
            if items.len() + empty_pages * size > LIST_ITEMS {
                break;
            }
            // A server may be set to shorter pages than were asked for, and some lists give the
            // length of the page as their total.
            let may_go_on = length >= size || (length > 0 && Some(items.len()) < total);
            call = match (paging, next) {
                (Paging::Numbered, _) if may_go_on => page(number + 1),
                (Paging::Linked, Some(url)) if url.origin() == list.url.origin() => {
                    Call { url, ..list.clone() }
                }
                (Paging::Linked, Some(url)) => {
                    let host = url.origin().ascii_serialization();
                    let why = format!("{name} continues its lists at {host}: use that in api_url");
                    return Err(Fault::Refused(why));
                }
                // A full last page stays the same when another appears behind it.
                (Paging::Linked, None) if length == size && is_unchanged => page(number + 1),
                _ => return Ok(items),
            };
        }
        Err(Fault::Refused(list.says(&format!(
            "more than {LIST_ITEMS} items: import a shorter time or, to listen from now on, take \
             the repository out of the settings and put it back"
        ))))
    }
}

pub fn next_page(headers: &HeaderMap) -> Option<&str> {
    let mut links = text_of(headers, "link")?.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, relation)| relation.contains(r#"rel="next""#)).map(|(url, _)| url)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::forge::{Api, Stored};

    const fn dialect(paging: Paging) -> Dialect {
        Dialect { name: "", headers: &[], page_size: ("n", 500), paging, needed_permission: "x" }
    }

    #[tokio::test]
    async fn a_list_that_is_too_long_fails_however_it_is_paged() {
        static DIALECTS: [Dialect; 2] = [dialect(Paging::Linked), dialect(Paging::Numbered)];
        let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", socket.local_addr().unwrap());
        let page = async || ([("link", r#"</>; rel="next""#)], format!("{:?}", [0; 500]));
        tokio::spawn(web::serve(socket, axum::Router::new().fallback(page)));
        for dialect in &DIALECTS {
            let token = Stored::new(domain::Secret::Env(String::new()), |_| Ok("token".into()));
            let api = Api::new(dialect, url.parse().unwrap(), Arc::new(token));
            let read = api.at("", "").list::<u8>().await.map(|items| items.len());
            assert!(matches!(&read, Err(Fault::Refused(why)) if why.contains("30000")), "{read:?}");
        }
    }
}
