from acl_codegen.wrapping import WIDTH, wrap

ARGUMENTS = ", ".join(f"argument_number_{i}" for i in range(7))


def test_a_call_continues_under_its_bracket():
    lines = wrap(f"    call({ARGUMENTS});").splitlines()
    assert lines[0].endswith(",") and lines[1].startswith(" " * 9 + "argument")
    assert max(map(len, lines)) <= WIDTH


def test_only_white_space_changes():
    code = f"INLINE int f(int a) {{ return g({ARGUMENTS}) + h(a ? b : c, {ARGUMENTS}); }}\n"
    assert wrap(code).split() == code.split()
    assert max(map(len, wrap(code).splitlines())) <= WIDTH
