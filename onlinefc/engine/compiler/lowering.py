"""Short LLVM code for what loops mostly do: assign, count, calculate and index."""

import operator
from collections import Counter
from typing import Any

from numba import types
from numba.core import cgutils, ir, lowering


class Lower(lowering.Lower):  # type: ignore[misc]
    """Whatever has no short form here is left to numba."""

    def init(self) -> None:
        super().init()
        # What only the first block assigns, such as an argument, needs no place on the stack.
        blocks = self.blocks.values()
        counts = Counter(each.target.name for b in blocks for each in b.find_insts(ir.Assign))
        for statement in self.blocks[self.firstblk].find_insts(ir.Assign):
            if counts[name := statement.target.name] == 1 and not self._is_counted(name):
                self._singly_assigned_vars.add(name)

    def alloca(self, name: str, kind: Any) -> Any:
        return cgutils.alloca_once(self.builder, self.context.get_value_type(kind))

    def lower_inst(self, statement: Any) -> None:
        match statement:
            case ir.Del(value=name) if not self._is_counted(name):
                pass
            case ir.Assign(target=ir.Var(name=name)) if not self._is_counted(name):
                value = self.lower_assign(self.typeof(name), statement)
                if name in self._singly_assigned_vars:
                    self._blk_local_varmap[name] = value
                else:
                    self.builder.store(value, self.getvar(name))
            case ir.SetItem(index=index) | ir.StaticSetItem(index_var=index) if cell := self._cell(
                statement.target, index
            ):
                kind = self.typeof(statement.target.name).dtype
                self.builder.store(self._value_as(statement.value, kind), cell)
            case _:
                super().lower_inst(statement)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        builder = self.builder
        match expression.op:
            case "getitem" | "static_getitem":
                index = expression.index if expression.op == "getitem" else expression.index_var
                if cell := self._cell(expression.value, index):
                    kind = self.typeof(expression.value.name).dtype
                    return self.context.cast(builder, builder.load(cell), kind, result)
            case "getiter" if self.typeof(expression.value.name) == types.range_state64_type:
                # numba would count the rounds first, by a division.
                start, stop, step = cgutils.unpack_tuple(
                    builder, self.loadvar(expression.value.name), 3
                )
                counter = cgutils.alloca_once(builder, start.type)
                builder.store(start, counter)
                return cgutils.make_anonymous_struct(builder, [counter, stop, step, counter])
            case "iternext" if self.typeof(expression.value.name) == types.range_iter64_type:
                counter, stop, step = cgutils.unpack_tuple(
                    builder, self.loadvar(expression.value.name), 3
                )
                i, rises = builder.load(counter), builder.icmp_signed(">", step, step.type(0))
                builder.store(builder.add(i, step, flags=["nsw"]), counter)
                is_inside = builder.select(
                    rises, *(builder.icmp_signed(sign, i, stop) for sign in "<>")
                )
                return cgutils.make_anonymous_struct(builder, [i, is_inside])
            case "pair_first" | "pair_second" if not self._is_counted(
                name := expression.value.name
            ):
                return builder.extract_value(
                    self.loadvar(name), int(expression.op == "pair_second")
                )
        return super().lower_expr(result, expression)

    def lower_binop(self, result: Any, expression: Any, function: Any) -> Any:
        signature, operands = self.fndesc.calltypes[expression], (expression.lhs, expression.rhs)
        kind, typing = signature.return_type, self.context.typing_context
        is_two = self.typeof(expression.rhs.name) == types.literal(2)
        if function is operator.pow and is_two and kind in types.real_domain:
            function, signature, operands = operator.mul, kind(kind, kind), operands[:1] * 2
        values = [self._value_as(*pair) for pair in zip(operands, signature.args, strict=True)]
        callee = typing.resolve_value_type(function)
        call = self.context.get_function(callee, callee.get_call_type(typing, signature.args, {}))
        return self.context.cast(self.builder, call(self.builder, values), kind, result)

    def _is_counted(self, name: str) -> bool:
        """Whether numba counts the references to a variable's value."""
        model = self.context.data_model_manager[self.typeof(name)]
        return bool(self.context.enable_nrt and model.contains_nrt_meminfo())

    def _value_as(self, variable: Any, kind: Any) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)

    def _cell(self, array: Any, index: Any) -> Any:
        """The address of one number in a C array, or None for any other indexing."""
        kind = self.typeof(array.name)
        if type(kind) is not types.Array or index is None or self.context.enable_boundscheck:
            return None
        if not (kind.layout == "C" and kind.aligned and isinstance(kind.dtype, types.Number)):
            return None
        is_tuple = isinstance(indices := self.typeof(index.name), types.BaseTuple)
        kinds = tuple(indices) if is_tuple else (indices,)
        if len(kinds) != kind.ndim or not all(isinstance(each, types.Integer) for each in kinds):
            return None
        builder, fields = self.builder, self.context.data_model_manager[kind]
        array, index, place = self.loadvar(array.name), self.loadvar(index.name), None
        for axis, own in enumerate(kinds):
            i = builder.extract_value(index, axis) if is_tuple else index
            i = self.context.cast(builder, i, own, types.intp)
            size = builder.extract_value(array, [fields.get_field_position("shape"), axis])
            if own.signed and getattr(own, "literal_value", -1) < 0:  # it may count from the end
                i = builder.select(builder.icmp_signed("<", i, i.type(0)), builder.add(size, i), i)
            place = builder.add(builder.mul(place, size), i) if axis else i
        return builder.gep(fields.get(builder, array, "data"), [place])
