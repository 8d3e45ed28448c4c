"""Digests of users' code, which name an edit even if it changes only a few replications.

A fingerprint covers instructions and the statements that define the global values which they use. It never covers the
values themselves, which can differ between processes or change as the code runs. Repeated replications check those.
"""

import ast
import dis
import functools
import hashlib
import importlib
import logging
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from simstudy.components import Component
from simstudy.study.origins import is_own_file, is_own_module, version_of
from simstudy.study.settings import Settings

VERSION_OF = "the version of "
_SCALAR_TYPES = {type(None), bool, int, float, complex, str, bytes}


def fingerprint_scenarios(scenario_settings: Sequence[Settings]) -> list[dict[str, dict[str, str]]]:
    """Return, for each scenario, the fingerprints of its components with users' code, by configuration path."""
    # Scenarios share their objects. The roots are kept, so that no other object takes their ids.
    cache: dict[tuple[int, ...], tuple[list[object], dict[str, str]]] = {}
    fingerprints: list[dict[str, dict[str, str]]] = []
    for settings in scenario_settings:
        components = {"population": settings.population, "external": settings.external}
        for category in ("pipelines", "methods", "measures"):
            components |= {f"{category}.{label}": value for label, value in (getattr(settings, category) or {}).items()}
        fingerprints.append({})
        for path, component in components.items():
            if roots := list(component.own_code()) if component else None:
                if (key := tuple(map(id, roots))) not in cache:
                    cache[key] = roots, compute_fingerprint(roots)
                fingerprints[-1][path] = cache[key][1]
    return fingerprints


def compute_fingerprint(roots: Iterable[object]) -> dict[str, str]:
    """Return a digest for each function and definition that `roots` reach, and the version of each package."""
    collector = _CodeCollector()
    # The values keep their objects alive, so that no other object takes the same id.
    visited: dict[int, object] = {}
    pending = list(roots)
    while pending:
        value = pending.pop()
        if type(value) not in _SCALAR_TYPES and id(value) not in visited:
            visited[id(value)] = value
            pending += collector.visit(value)
    digests = {
        name: hashlib.sha256(ascii(sorted(texts)).encode()).hexdigest()[:16] for name, texts in collector.texts.items()
    }
    return dict(sorted((digests | collector.versions).items()))


class _CodeCollector:
    def __init__(self) -> None:
        self.texts: dict[str, set[str]] = defaultdict(set)
        self.versions: dict[str, str] = {}
        self._parse_definitions = functools.cache(_parse_definitions)

    def visit(self, value: Any) -> Iterable[object]:
        """Record `value` if it is code, and return the objects in it that may be code."""
        match value:
            case FunctionType():
                return self._visit_function(value)
            case type() if _is_user_class(value):
                members = [member for name, member in vars(value).items() if callable(member) or name[:2] != "__"]
                return [*value.__bases__, *members]
            case type():
                self._record_package(value.__module__)
                return ()
            case ModuleType():
                if not is_own_module(value):
                    self._record_package(value.__name__)
                return ()
        return [type(value), *_get_members(value)]

    def _visit_function(self, function: FunctionType) -> Iterator[object]:
        code = function.__code__
        # The closure of a package's decorator holds the user's function.
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                yield cell.cell_contents
        if not is_own_file(code.co_filename):
            self._record_package(function.__globals__.get("__name__", ""))
            return
        self.versions[f"{VERSION_OF}Python"] = sysconfig.get_python_version()
        self.texts[code.co_qualname].add(_describe_code(code, function.__doc__))
        self._record_definition(code.co_filename, code.co_qualname.partition(".")[0])
        yield from (function.__defaults__, function.__kwdefaults__, vars(function))
        for namespace, name in _find_global_references(function):
            self._record_definition(namespace.get("__file__") or "", name)
            yield namespace[name]

    def _record_definition(self, file_name: str, name: str) -> None:
        """Record the statements that define `name` at the top level of a file, and those of the names that they use."""
        for node in self._parse_definitions(file_name).get(name, ()):
            if (text := ast.unparse(node)) not in self.texts[name]:
                self.texts[name].add(text)
                for child in ast.walk(node):
                    if isinstance(child, ast.Name):
                        self._record_definition(file_name, child.id)

    def _record_package(self, module_name: str) -> None:
        package = module_name.partition(".")[0]
        if package not in ("", "simstudy", *sys.stdlib_module_names):
            self.versions[f"{VERSION_OF}{package}"] = version_of(package)


def _get_members(value: Any) -> Iterable[object]:
    match value:
        case list() | tuple() | set() | frozenset():
            return value
        case dict():
            return value.values()
        case Component():
            return [getattr(value, name) for name in type(value).model_fields]
        case MethodType():
            return value.__func__, value.__self__
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case functools.partial():
            return value.func, value.args, value.keywords
        case logging.Logger():
            # It leads to every handler of the process.
            return ()
    attributes = getattr(value, "__dict__", {})
    # A cached or compiled function is its original, whatever state it has gathered.
    if "__wrapped__" in attributes and not _is_user_class(type(value)):
        return [attributes["__wrapped__"]]
    return list(attributes.values())


def _is_user_class(cls: type) -> bool:
    module = sys.modules.get(cls.__module__)
    files = (member.__code__.co_filename for member in vars(cls).values() if isinstance(member, FunctionType))
    # A module beside a study may have the name of an installed one. Generated methods have no file.
    return not module or is_own_module(module) or any(file[0] != "<" and is_own_file(file) for file in files)


def _describe_code(code: CodeType, docstring: str | None = None) -> str:
    """Return a text that depends on the instructions and constants, but not on comments, layout or the docstring."""

    def describe_constant(constant: object) -> str:
        if isinstance(constant, CodeType):
            return _describe_code(constant)
        return repr(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)

    constants = code.co_consts[1:] if code.co_consts[:1] == (docstring,) else code.co_consts
    signature = code.co_argcount, code.co_kwonlyargcount, code.co_varnames
    return repr((code.co_code, code.co_exceptiontable, code.co_names, signature, [*map(describe_constant, constants)]))


def _parse_definitions(file_name: str) -> dict[str, list[ast.AST]]:
    """Return by top-level name its assignments, a function's default values, or both for the members of a class."""
    definitions: dict[str, list[ast.AST]] = defaultdict(list)

    def collect(statements: list[ast.stmt], class_name: str | None = None) -> None:
        for node in statements:
            if isinstance(node, ast.ClassDef):
                collect(node.body, class_name or node.name)
            elif isinstance(node, ast.FunctionDef):
                definitions[class_name or node.name] += filter(None, [*node.args.defaults, *node.args.kw_defaults])
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                for child in (child for target in targets for child in ast.walk(target)):
                    if isinstance(child, ast.Name):
                        definitions[class_name or child.id].append(node)

    # Code that was typed in has no file.
    with suppress(OSError, SyntaxError, ValueError):
        collect(ast.parse(Path(file_name).read_bytes()).body)
    return definitions


def _find_global_references(function: FunctionType) -> Iterator[tuple[Mapping[str, Any], str]]:
    """Yield the namespace and name of each global, import and attribute of a user's module that `function` uses."""
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    references: list[tuple[Mapping[str, Any], str]] = []
    for code in codes:
        instructions = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for index, instruction in enumerate(instructions):
            name = instruction.argval
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
                references.append((function.__globals__, name))
            elif instruction.opname == "IMPORT_NAME":
                level, imported_names = (step.argval for step in instructions[index - 2 : index])
                # The function may never reach an import that fails.
                with suppress(Exception):
                    module = importlib.__import__(name, function.__globals__, None, imported_names or (), level)
                    references.append(({name: module}, name))
    attribute_names = {name for code in codes for name in code.co_names}
    opened_modules = set()
    for namespace, name in references:
        yield namespace, name
        if isinstance(module := namespace[name], ModuleType) and module not in opened_modules and is_own_module(module):
            opened_modules.add(module)
            references += [(vars(module), attribute) for attribute in attribute_names & vars(module).keys()]
