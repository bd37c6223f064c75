//! The runtime's names of types and methods, as C# people write them, and safe to print.

use crate::event::{Frame, Holder, Link, SourceLine, Symbol};

/// Deeper generic arguments are shown as an ellipsis.
const MAX_NESTING: usize = 8;

/// Names are untrusted: control characters could steer a terminal, and direction marks could reorder a line.
pub fn printable(text: &str) -> String {
    if text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Printable, and short enough to lay out in every frame.
#[cfg(feature = "gui")]
pub fn clipped(text: &str) -> String {
    printable(&text.chars().take(600).collect::<String>())
}

/// ``System.Collections.Generic.List`1[System.String]`` becomes `List<string>`.
pub fn of_type(name: &str) -> String {
    if is_irregular(name) { printable(name) } else { printable(&type_name(name, 0)) }
}

/// No compiler writes such a name, so there is no telling which of its parts can be left out.
fn is_irregular(name: &str) -> bool {
    name.contains(char::is_control) || name.matches('[').count() != name.matches(']').count()
}

/// `Shop.Cart+<AddAsync>d__4.MoveNext` becomes `Cart.AddAsync`.
pub fn of_method(name: &str) -> String {
    let Some((owner, member)) = split_member(name).filter(|_| !is_irregular(name)) else { return printable(name) };
    let (plain, arguments) = owner.split_at(owner.find('[').unwrap_or(owner.len()));
    let nested: Vec<&str> = split_outside(plain, '+').collect();
    let written = nested.iter().take_while(|part| !part.starts_with('<')).count().max(1);
    let owner = type_name(&(nested[..written].join("+") + if written == nested.len() { arguments } else { "" }), 0);
    // A state machine's type is named after the method that it implements.
    let machine = nested.last().filter(|part| member == "MoveNext" && part.starts_with('<') && part.contains(">d"));
    printable(&match machine.copied().unwrap_or(member) {
        ".ctor" => format!("new {owner}"),
        // F# makes a closure a class, named after its function and line.
        "Invoke" if nested.last().is_some_and(|class| class.contains('@')) => owner,
        ".cctor" => format!("{owner} (static constructor)"),
        member => format!("{owner}.{}", member_name(member)),
    })
}

/// A frame in the runtime's own spelling, on whichever rung it stands.
pub fn of_frame(frame: &Frame) -> String {
    match &frame.symbol {
        Symbol::Method { method, .. } => method.name.to_string(),
        Symbol::Module { module, offset: Some(offset) } => format!("{module}+{offset:#x}"),
        Symbol::Module { module, offset: None } => format!("{module}!{:#x}", frame.address),
        Symbol::Address => format!("{:#x}", frame.address),
    }
}

/// The namespace of a type, or of a method's type.
pub fn namespace(name: &str, is_method: bool) -> &str {
    let owner = if is_method { split_member(name).map_or("", |split| split.0) } else { name };
    owner[..owner.find(['[', '+', '<']).unwrap_or(owner.len())].rsplit_once('.').map_or("", |split| split.0)
}

/// A name without the numbers that the compiler gives lambdas and state machines, which change from build to build.
pub fn across_builds(name: &str) -> String {
    const NUMBERED: [&str; 5] = [">b__", ">d__", "__DisplayClass", "__AnonymousType", "|"];
    let mut plain = String::with_capacity(name.len());
    let mut skipping = false;
    for c in name.chars() {
        if !(skipping && (c.is_ascii_digit() || c == '_')) {
            plain.push(c);
            skipping = NUMBERED.iter().any(|mark| plain.ends_with(mark));
        }
    }
    plain
}

pub fn of_link(link: &Link) -> String {
    let name = match link.kind {
        Holder::Object | Holder::Delegate => of_type(&link.name),
        Holder::Timer => format!("{} (timer)", of_type(&link.name)),
        kind => format!("{} {}", kind.name(), printable(&link.name)),
    };
    if link.repeats { name + " (repeated)" } else { name }
}

/// `Cart.cs:42`, without the folders.
pub fn of_source(source: &SourceLine) -> String {
    printable(&format!("{}:{}", source.file.rsplit(['/', '\\']).next().unwrap_or_default(), source.line))
}

/// Splits at the last dot outside brackets, but keeps the dot of `.ctor`.
fn split_member(name: &str) -> Option<(&str, &str)> {
    let member = split_outside(name, '.').last().filter(|member| member.len() < name.len())?;
    let owner = &name[..name.len() - member.len() - 1];
    Some(owner.strip_suffix('.').map_or((owner, member), |owner| (owner, &name[owner.len() + 1..])))
}

fn split_outside(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0i32;
    text.split(move |c| {
        depth += i32::from(c == '[' || c == '<') - i32::from(c == ']' || c == '>');
        c == separator && depth <= 0
    })
}

/// Undoes the compiler's `<Outer>b__0` (lambda), `<Outer>g__Inner|0` (local function) and `<Outer>d__0`.
fn member_name(member: &str) -> String {
    let Some((outer, rest)) = member.trim_start_matches('<').split_once('>').filter(|_| member.starts_with('<')) else {
        return member.strip_prefix("get_").unwrap_or(member).into();
    };
    match rest.split_once("g__").and_then(|(_, local)| local.split_once('|')) {
        Some((local, _)) => format!("{outer}.{local}"),
        None if rest.contains("b__") => format!("{outer} (lambda)"),
        None => outer.into(),
    }
}

fn type_name(name: &str, nesting: usize) -> String {
    if nesting > MAX_NESTING {
        return "…".into();
    }
    let (plain, mut rest) = name.split_at(name.find('[').unwrap_or(name.len()));
    let mut shown = keyword(plain).map_or_else(|| short_name(plain), String::from);
    if let Some(inner) = rest.strip_prefix('[').filter(|inner| !inner.starts_with([']', ','])) {
        let mut depth = 1;
        let closes = |c| {
            depth += i32::from(c == '[') - i32::from(c == ']');
            depth == 0
        };
        let (arguments, after) = inner.split_once(closes).unwrap_or((inner, ""));
        let arguments: Vec<_> =
            split_outside(arguments, ',').map(|argument| type_name(argument, nesting + 1)).collect();
        shown = format!("{shown}<{}>", arguments.join(", "));
        rest = after;
    }
    shown + rest
}

fn short_name(plain: &str) -> String {
    let part = |part: &str| match part {
        _ if part.starts_with("<>c__DisplayClass") => "(closure)".into(),
        _ if part.starts_with('<') && !part.starts_with("<>") && part.contains(">d") => {
            format!("{} (state machine)", member_name(part))
        }
        _ if part.starts_with("<>f__AnonymousType") => "(anonymous)".into(),
        _ => part.split('`').next().unwrap_or(part).to_owned(),
    };
    split_outside(split_outside(plain, '.').last().unwrap_or(plain), '+').map(part).collect::<Vec<_>>().join(".")
}

pub fn keyword(name: &str) -> Option<&'static str> {
    Some(match name.strip_prefix("System.")? {
        "Boolean" => "bool",
        "Byte" => "byte",
        "Char" => "char",
        "Decimal" => "decimal",
        "Double" => "double",
        "Int16" => "short",
        "Int32" => "int",
        "Int64" => "long",
        "Object" => "object",
        "SByte" => "sbyte",
        "Single" => "float",
        "String" => "string",
        "UInt16" => "ushort",
        "UInt32" => "uint",
        "UInt64" => "ulong",
        // One body of code serves every reference type.
        "__Canon" => "T",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_read_as_csharp() {
        for (raw, shown) in [
            ("System.Byte[]", "byte[]"),
            ("System.Int32[,][]", "int[,][]"),
            (
                "System.Collections.Generic.Dictionary`2[System.String,System.Collections.Generic.List`1[Shop.Item[]]]",
                "Dictionary<string, List<Item[]>>",
            ),
            ("Entry[System.Int32,Shop.Cart+Line][]", "Entry<int, Cart.Line>[]"),
            ("<>c__DisplayClass3_0", "(closure)"),
            ("Shop.Cart+<AddAsync>d__4", "Cart.AddAsync (state machine)"),
        ] {
            assert_eq!(of_type(raw), shown);
        }
    }

    #[test]
    fn methods_read_as_csharp() {
        for (raw, shown) in [
            ("System.Collections.Generic.List`1[System.__Canon].set_Capacity", "List<T>.set_Capacity"),
            ("Shop.Cart+<AddAsync>d__4.MoveNext", "Cart.AddAsync"),
            ("Shop.Cart+total@21-3.Invoke", "Cart.total@21-3"),
            ("Shop.Cart+<>c__DisplayClass1_0.<Total>b__0", "Cart.Total (lambda)"),
            ("Program+<>c+<<<Main>$>b__0_1>d.MoveNext", "Program.Main (lambda)"),
            ("Program.<<Main>$>g__Fill|0_0", "Program.Main.Fill"),
            ("Program.<Main>$", "Program.Main"),
            ("Shop.Cart..ctor", "new Cart"),
            ("JIT_Stub", "JIT_Stub"),
        ] {
            assert_eq!(of_method(raw), shown);
        }
    }

    #[test]
    fn any_name_stays_printable_text() {
        assert_eq!(of_type("Größe\u{1b}[2J\u{202E}"), "Größe\\u{1b}[2J\\u{202e}");
        let mut rng = fastrand::Rng::with_seed(3);
        let alphabet = "[]<>.,+`|$é\n dbg_".chars().collect::<Vec<_>>();
        for _ in 0..20_000 {
            let name: String = (0..rng.usize(..24)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
            assert!(!of_type(&name).contains('\n') && !of_method(&name).contains('\n'));
        }
        assert!(of_type(&("A[".repeat(30_000) + &"]".repeat(30_000))).len() < 100);
    }
}
