"""Build loops that run inside the JVM from Python expressions.

A JNI call costs about 15 µs, many times Lucene's own work on a word or a short document. Such
loops are therefore composed once from Java method handles, and one call serves a whole batch:

    stream, lines, line = create_variables(3)
    println = JavaMethod("java.io.PrintStream.println", "java.lang.String")
    print_lines = JavaRoutine(3, build_iterator_loop(line, lines, println(stream, line)))
    print_lines(java_stream, java_iterator)

Every expression is a handle whose only parameter is the `Object[]` of all the variables.
"""

from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from typing import Any

from hitcount.storage import jvm
from hitcount.storage.jvm import JavaObject

_OBJECT_CLASS = "java.lang.Object"
_OBJECT_ARRAY_CLASS = "[Ljava.lang.Object;"
_BOX_CLASSES = {str: "java.lang.String", int: "java.lang.Integer", float: "java.lang.Float"}


@dataclass(frozen=True)
class HandleExpression:
    """A Java expression or statement, as a method handle that takes the array of variables."""

    handle: JavaObject


@dataclass(frozen=True)
class HandleVariable(HandleExpression):
    """The expression `variables[index]`."""

    index: int

    def assign(self, value: HandleExpression) -> HandleExpression:
        """Return the statement `variables[index] = value`."""
        setter = _get_method_handles().arrayElementSetter(jvm.get_class_object(_OBJECT_ARRAY_CLASS))
        return _build_call(setter, _build_variable_array(), self.index, value)


class JavaMethod:
    """A public method, selected by its parameter types. The name `new` selects a constructor.

    Calling it returns an expression. An instance method takes its receiver first. An argument that
    is not a `HandleExpression` is a constant.
    """

    def __init__(self, qualified_name: str, *parameter_types: str) -> None:
        class_name, method_name = qualified_name.rsplit(".", 1)
        class_object, lookup = jvm.get_class_object(class_name), _get_public_lookup()
        is_constructor = method_name == "new"
        if is_constructor:
            overloads = class_object.getConstructors()
        else:
            methods = class_object.getMethods()
            overloads = (method for method in methods if method.getName() == method_name)
        match = next(
            overload for overload in overloads if _get_parameter_types(overload) == parameter_types
        )
        handle = lookup.unreflectConstructor(match) if is_constructor else lookup.unreflect(match)
        self._handle = handle.asFixedArity()

    def __call__(self, *arguments: Any) -> HandleExpression:
        """Return an expression that calls the method with `arguments`."""
        return _build_call(self._handle, *arguments)


class JavaRoutine:
    """A sequence of expressions that Python can call. It returns the value of the last one.

    The arguments of a call initialize the first variables, and the others start as null.
    """

    def __init__(self, variable_count: int, *body: HandleExpression) -> None:
        self._variable_count = variable_count
        array_class = jvm.get_class_object(_OBJECT_ARRAY_CLASS)
        self._handle = _build_sequence(*body).asCollector(array_class, variable_count)

    def __call__(self, *arguments: Any) -> Any:
        """Run the routine inside the JVM, and return its result."""
        # This static method only invokes a handle. Being static, it can run without the JVM lock.
        invoke = jvm.load_java_class("java.lang.invoke.ConstantBootstraps").invoke
        unused_arguments = _get_public_lookup(), "routine", jvm.get_class_object(_OBJECT_CLASS)
        boxed_arguments = [
            argument if isinstance(argument, str) else _to_java_object(argument)
            for argument in arguments
        ]
        nulls = [None] * (self._variable_count - len(arguments))
        with jvm.release_jvm_lock():
            return invoke(*unused_arguments, self._handle, *boxed_arguments, *nulls)


def create_variables(variable_count: int) -> list[HandleVariable]:
    """Return the variables of a `JavaRoutine` with the same `variable_count`."""
    handles = _get_method_handles()
    getter = handles.arrayElementGetter(jvm.get_class_object(_OBJECT_ARRAY_CLASS))
    return [
        HandleVariable(handles.insertArguments(getter, 1, _to_java_object(index)), index)
        for index in range(variable_count)
    ]


def build_iterator_loop(
    item: HandleVariable, iterator: HandleVariable, *body: HandleExpression
) -> HandleExpression:
    """Return the statement `while (iterator.hasNext()) { item = iterator.next(); body }`."""
    has_next = JavaMethod("java.util.Iterator.hasNext")
    get_next = JavaMethod("java.util.Iterator.next")
    return build_while_loop(has_next(iterator), item.assign(get_next(iterator)), *body)


def build_while_loop(condition: HandleExpression, *body: HandleExpression) -> HandleExpression:
    """Return the statement `while (condition) { body }`."""
    handles = _get_method_handles()
    loop_parts = condition.handle, handles.dropReturn(_build_sequence(*body))
    # The JIT compiles a hot handle as one unit only if it is called through an invoker.
    invokers = (handles.exactInvoker(part.type()).bindTo(part) for part in loop_parts)
    return HandleExpression(handles.whileLoop(None, *invokers))


def build_not_equal(left: HandleExpression, right: int) -> HandleExpression:
    """Return the expression `left != right`, for two Java ints."""
    # Handles have no operators. `compare` returns -1, 0 or 1, and the cast reads the lowest bit.
    comparison = JavaMethod("java.lang.Integer.compare", "int", "int")(left, right).handle
    boolean_type = comparison.type().changeReturnType(jvm.load_java_class("java.lang.Boolean").TYPE)
    return HandleExpression(_get_method_handles().explicitCastArguments(comparison, boolean_type))


def _build_sequence(*steps: HandleExpression) -> JavaObject:
    """Return a handle that evaluates `steps` in order and returns the value of the last."""
    handles = _get_method_handles()
    return reduce(
        lambda earlier, later: handles.foldArguments(later, handles.dropReturn(earlier)),
        (step.handle for step in steps),
    )


def _build_call(method_handle: JavaObject, *arguments: Any) -> HandleExpression:
    """Return the expression `method(arguments)`."""
    handles = _get_method_handles()
    # With every class erased to Object, any two handles compose. Java checks types at run time.
    erased_handle = method_handle.asType(method_handle.type().erase())
    array_class = jvm.get_class_object(_OBJECT_ARRAY_CLASS)
    handle = handles.dropArguments(erased_handle, len(arguments), array_class)
    for position, argument in reversed(list(enumerate(arguments))):
        if isinstance(argument, HandleExpression):
            handle = handles.foldArguments(handle, position, argument.handle)
        else:
            handle = handles.insertArguments(handle, position, _to_java_object(argument))
    return HandleExpression(handle)


def _build_variable_array() -> HandleExpression:
    """Return the expression `(Object) variables`."""
    identity = _get_method_handles().identity(jvm.get_class_object(_OBJECT_ARRAY_CLASS))
    erased_type = identity.type().changeReturnType(jvm.get_class_object(_OBJECT_CLASS))
    return HandleExpression(identity.asType(erased_type))


def _to_java_object(value: Any) -> JavaObject:
    """Box a Python str, int or float. Any other `value` is already a Java object."""
    return _create_boxed_value(value) if type(value) in _BOX_CLASSES else value


@lru_cache(typed=True)
def _create_boxed_value(value: str | float) -> JavaObject:
    return jvm.load_java_class(_BOX_CLASSES[type(value)])(value)


def _get_parameter_types(overload: JavaObject) -> tuple[str, ...]:
    return tuple(parameter_type.getName() for parameter_type in overload.getParameterTypes())


def _get_method_handles() -> JavaObject:
    return jvm.load_java_class("java.lang.invoke.MethodHandles")


@cache
def _get_public_lookup() -> JavaObject:
    return _get_method_handles().publicLookup()
