//! Parts of forms, each of which is a plain POST.
//!
//! With `data-stay`, the script sends a form without leaving the page, and shows a refusal in it.

use maud::{Markup, Render, html};

/// `options` are values with their labels.
pub fn select<V: AsRef<str>, L: Render>(
    name: &str,
    chosen: &str,
    options: impl IntoIterator<Item = (V, L)>,
) -> Markup {
    html! {
        select name=(name) {
            @for (value, label) in options {
                option value=(value.as_ref()) selected[value.as_ref() == chosen] { (label) }
            }
        }
    }
}

pub fn hidden(name: &str, value: impl Render) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// A form that is one button, and leaves the visitor where they are.
pub fn action(path: &str, label: impl Render) -> Markup {
    html! { form.inline method="post" action=(path) data-stay { button { (label) } } }
}
