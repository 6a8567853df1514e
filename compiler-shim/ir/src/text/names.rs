//! An operation's name in text: its Rust variants and numbers, joined by dots, such as `Atomic.Add.Device`.
//!
//! A flag is its field's name where it is set, as in `Load.4.volatile`. A new operation needs nothing here.

use std::fmt::Debug;
use std::iter::Peekable;
use std::str::Split;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, Visitor};

pub fn spell(value: impl Debug) -> String {
    let debug = format!("{value:?}").replace("Access {", "");
    let words: Vec<_> = debug.split(['(', ')', '{', '}', ',', ' ']).filter(|word| !word.is_empty()).collect();
    let spelled = (0..words.len()).filter_map(|position| match words[position] {
        "true" => words[position - 1].strip_suffix(':'),
        word => Some(word).filter(|&word| word != "false" && !word.ends_with(':')),
    });
    spelled.collect::<Vec<_>>().join(".")
}

pub fn read<T: DeserializeOwned>(name: &str) -> Option<T> {
    let mut words = Words { rest: name.split('.').peekable(), field: "" };
    T::deserialize(&mut words).ok().filter(|_| words.rest.next().is_none())
}

struct Words<'a> {
    rest: Peekable<Split<'a, char>>,
    /// The name of the field that comes next.
    field: &'static str,
}

impl<'a> Words<'a> {
    fn word(&mut self) -> Result<&'a str, Error> {
        self.rest.next().ok_or_else(|| Error::custom("the name is too short"))
    }
}

impl<'de> de::Deserializer<'de> for &mut Words<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u64(self.word()?.parse().map_err(Error::custom)?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.rest.next_if_eq(&self.field).is_some())
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(Fields { words: self, names: names.iter() })
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl<'de> de::EnumAccess<'de> for &mut Words<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(StrDeserializer::<Error>::new(self.word()?))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Words<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.struct_variant(&[], visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_struct(self, "", names, visitor)
    }
}

struct Fields<'w, 'a> {
    words: &'w mut Words<'a>,
    names: std::slice::Iter<'static, &'static str>,
}

impl<'de> de::SeqAccess<'de> for Fields<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.words.field = self.names.next().unwrap_or(&"");
        seed.deserialize(&mut *self.words).map(Some)
    }
}
