//! The words, strings and signs of `.proto` text.

/// One token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name with its dots, a keyword or a number.
    Word(&'a str),
    /// What stands between quotes, with its escapes as they are.
    Quoted(&'a str),
    Sign(char),
    End,
}

impl std::fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Word(word) => write!(out, "'{word:.40}'"),
            Self::Quoted(_) => out.write_str("a string"),
            Self::Sign(sign) => write!(out, "{sign:?}"),
            Self::End => out.write_str("the end of the text"),
        }
    }
}

/// The rest of a text. A copy of it looks ahead.
#[derive(Clone, Copy)]
pub struct Tokens<'a>(pub &'a str);

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.' | '-')
}

impl<'a> Tokens<'a> {
    /// Takes the next token.
    pub fn take(&mut self) -> Token<'a> {
        self.skip_space();
        let text = self.0;
        let Some(first) = text.chars().next() else {
            return Token::End;
        };
        if is_in_word(first) {
            let end = text.find(|it| !is_in_word(it)).unwrap_or(text.len());
            self.0 = &text[end..];
            return Token::Word(&text[..end]);
        }
        self.0 = &text[first.len_utf8()..];
        if first == '"' || first == '\'' {
            return self.quoted(first);
        }
        Token::Sign(first)
    }

    /// The next token, which stays there.
    pub fn peek(mut self) -> Token<'a> {
        self.take()
    }

    fn quoted(&mut self, quote: char) -> Token<'a> {
        let text = self.0;
        let mut letters = text.char_indices();
        while let Some((at, letter)) = letters.next() {
            if letter == '\\' {
                letters.next();
            } else if letter == quote {
                self.0 = &text[at + 1..];
                return Token::Quoted(&text[..at]);
            }
        }
        self.0 = "";
        Token::End
    }

    fn skip_space(&mut self) {
        loop {
            self.0 = self.0.trim_start();
            let comment = if let Some(rest) = self.0.strip_prefix("//") {
                rest.split_once('\n')
            } else if let Some(rest) = self.0.strip_prefix("/*") {
                rest.split_once("*/")
            } else {
                return;
            };
            self.0 = comment.map_or("", |(_, after)| after);
        }
    }
}
