"""Lists a crate's documented items from rustdoc's JSON, one to a line.

It leaves out what can change without breaking a user: comments, the order of items, the names of
parameters, and the private module that a type is defined in.
"""

from collections.abc import Iterable, Iterator
from typing import Any

Json = Any

# Traits that the compiler implements as it sees fit.
UNPROMISED = {"Freeze", "UnsafeUnpin", "UnwindSafe", "RefUnwindSafe", "StructuralPartialEq", "TrivialClone"}


def variant(value: Json) -> tuple[str, Json]:
    """The name and the contents of an enum's value."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def listed(opening: str, parts: Iterable[str], closing: str = "", between: str = ", ") -> str:
    text = between.join(parts)
    return text and opening + text + closing


def bounds(opening: str, values: Json) -> str:
    return listed(opening, map(show, values), between=" + ")


def path(value: Json) -> str:
    return str(value["path"].rpartition("::")[2]) + (show(value["args"]) if value["args"] else "")


def call(inputs: Iterable[Json], output: Json) -> str:
    return f"({', '.join(map(show, inputs))})" + (f" -> {show(output)}" if output else "")


def signature(function: Json) -> str:
    inputs = function["sig"]["inputs"]
    text = call((ty for _, ty in inputs), function["sig"]["output"])
    return "(self: " + text[1:] if inputs and inputs[0][0] == "self" else text


def qualifiers(function: Json) -> str:
    header = function["header"]
    words = [word for word in ("const", "async", "unsafe") if header[f"is_{word}"]]
    abi = variant(header["abi"])[0]
    return " ".join(words + ([] if abi == "Rust" else [f'extern "{abi}"']) + ["fn"])


def show(value: Json) -> str:
    """A type, a bound, a generic argument or a predicate."""
    kind, it = variant(value)
    match kind:
        case "generic" | "primitive" | "lifetime" | "outlives":
            return str(it)
        case "type":
            return show(it)
        case "const" | "constant":
            return str(it["expr"])
        case "resolved_path":
            return path(it)
        case "tuple":
            return f"({', '.join(map(show, it))}{',' * (len(it) == 1)})"
        case "slice":
            return f"[{show(it)}]"
        case "array":
            return f"[{show(it['type'])}; {it['len']}]"
        case "borrowed_ref":
            lifetime = f"{it['lifetime']} " if it["lifetime"] else ""
            return f"&{lifetime}{'mut ' * it['is_mutable']}{show(it['type'])}"
        case "raw_pointer":
            return f"*{'mut' if it['is_mutable'] else 'const'} {show(it['type'])}"
        case "function_pointer":
            return qualifiers(it) + signature(it)
        case "impl_trait":
            return bounds("impl ", it)
        case "dyn_trait":
            traits = [path(one["trait"]) for one in it["traits"]]
            return listed("dyn ", filter(None, [*traits, it["lifetime"]]), between=" + ")
        case "qualified_path":
            return f"{show(it['self_type'])}::{it['name']}{show(it['args']) if it['args'] else ''}"
        case "trait_bound":
            return ("?" if it["modifier"] == "maybe" else "") + path(it["trait"])
        case "use":
            return f"use<{', '.join(variant(one)[1] for one in it)}>"
        case "angle_bracketed":
            constraints = [one["name"] + show(one["binding"]) for one in it["constraints"]]
            return listed("<", [*map(show, it["args"]), *constraints], ">")
        case "equality":
            return f" = {show(it)}"
        case "constraint":
            return bounds(": ", it)
        case "parenthesized":
            return call(it["inputs"], it["output"])
        case "bound_predicate":
            return show(it["type"]) + bounds(": ", it["bounds"])
        case "lifetime_predicate":
            return str(it["lifetime"]) + listed(": ", it["outlives"], between=" + ")
    raise ValueError(f"rustdoc gave a `{kind}`, which this script cannot show")


def parameter(value: Json) -> str:
    name: str = value["name"]
    kind, it = variant(value["kind"])
    if kind == "lifetime":
        return name + listed(": ", it["outlives"], between=" + ")
    if kind == "const":
        return f"const {name}: {show(it['type'])}"
    default = f" = {show(it['default'])}" if it["default"] else ""
    return "" if it["is_synthetic"] else name + bounds(": ", it["bounds"]) + default


def generic(item: Json, middle: str = "") -> str:
    """`middle` between an item's generic parameters and its `where` clause."""
    generics = item["generics"]
    parameters = listed("<", filter(None, map(parameter, generics["params"])), ">")
    return parameters + middle + listed(" where ", map(show, generics["where_predicates"]))


def has(item: Json, attribute: str) -> bool:
    return attribute in str(item["attrs"])


class Crate:
    def __init__(self, document: Json) -> None:
        self.index: dict[str, Json] = document["index"]
        self.root: Json = self.index[str(document["root"])]

    def listing(self) -> str:
        return "".join(f"{line}\n" for line in sorted(set(self.lines(self.root, self.root["name"]))))

    def documented(self, ids: Iterable[Json]) -> list[Json]:
        items = (self.index.get(str(id)) for id in ids)
        return [item for item in items if item and not has(item, "doc(hidden)")]

    def members(self, ids: Iterable[Json], parent: str) -> Iterator[str]:
        for item in self.documented(ids):
            kind, it = variant(item["inner"])
            if kind == "impl":
                yield from self.implementation(it, parent)
            elif kind != "use":
                yield from self.lines(item, f"{parent}::{item['name']}")
            elif not (target := self.index.get(str(it["id"]))):
                yield f"{parent}::{it['name']}: use {it['source']}"
            elif not has(target, "doc(hidden)"):
                yield from self.lines(target, parent if it["is_glob"] else f"{parent}::{it['name']}")

    def implementation(self, it: Json, parent: str) -> Iterator[str]:
        trait = it["trait"] and path(it["trait"])
        if it["blanket_impl"] or it["is_negative"] or trait in UNPROMISED:
            return
        if it["is_synthetic"]:
            yield f"{parent}: impl {trait}"
        elif trait:
            items = self.documented(it["items"])
            types = ((item["name"], item["inner"].get("assoc_type")) for item in items)
            given = listed(" { ", (f"type {name} = {show(ty['type'])}" for name, ty in types if ty), " }")
            yield f"{parent}: impl{generic(it, ' ' + trait + ' for ' + show(it['for']))}{given}"
        else:
            head = generic(it, " " + show(it["for"]))
            suffix = f" in impl{head}" if "<" in head else ""
            yield from (line + suffix for line in self.members(it["items"], parent))

    def lines(self, item: Json, name: str) -> Iterator[str]:
        kind, it = variant(item["inner"])
        inside = []
        match kind:
            case "module":
                text, inside = "mod", it["items"]
            case "struct" | "variant":
                shape, contents = variant(it["kind"])
                fields = contents["fields"] if isinstance(contents, dict) else contents or []
                is_partial = None in fields or (isinstance(contents, dict) and contents["has_stripped_fields"])
                text = kind + (generic(it) if kind == "struct" else "")
                if not is_partial:
                    text += {"tuple": " (all fields public)"}.get(shape, " {all fields public}" * bool(fields))
                inside = fields + it.get("impls", [])
            case "enum":
                text, inside = "enum" + generic(it), it["variants"] + it["impls"]
            case "trait":
                text = "unsafe " * it["is_unsafe"] + "trait" + generic(it, bounds(": ", it["bounds"]))
                inside = it["items"] + it["implementations"]
            case "function":
                text = qualifiers(it) + generic(it, signature(it)) + " (required)" * (not it["has_body"])
            case "struct_field":
                text = show(it)
            case "constant" | "assoc_const" | "static":
                text = f"{kind.removeprefix('assoc_')} {show(it['type'])}"
            case "type_alias":
                text = "type" + generic(it, f" = {show(it['type'])}")
            case "assoc_type":
                text = "type" + generic(it, bounds(": ", it["bounds"]))
            case "macro":
                text = "macro"
            case "proc_macro":
                text = f"macro ({it['kind']})"
            case _:
                raise ValueError(f"{name} is a `{kind}`, which this script cannot show")
        yield f"{name}: {text}" + " #[non_exhaustive]" * has(item, "non_exhaustive")
        yield from self.members(inside, name)
