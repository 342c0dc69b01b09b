from rulec.grammar.schema import Column, Schema


def _number(name, **facts):
    return Column(name=name, kind="number", **facts)


def _category(name, *categories):
    return Column(name=name, kind="category", categories=categories)


SCHEMA = Schema(
    columns=(
        _number("Age", numbers="whole"),
        *map(_number, ["BMI", "RestingBP", "capital-gain", "capital", "gain", "a", "b", "ab"]),
        *map(_number, ["Größe", "2nd mortgage", "2019", "^a.*$", "in", "range", "debt (EUR)"]),
        _number("income", description="yearly income in dollars"),
        _number("duration", description="length of the call, in seconds"),
        _number("rate", scale="0-1"),
        _number("share", scale="0-100"),
        _number("grade", numbers="codes"),
        _category("Sex", "male", "female"),
        _category("status", "<0", "0<=X<200", ">=200", "no checking", "missing"),
        _category("doors", "2", "4", "5more"),
        _category("state", "IN", "OR", "WA"),
        _category("ecg", "QR-complex", "Qr-complex", "III FC.", "none"),
        _category("job", "sales", "admin", "sales, admin", "R&D", "skilled", "not skilled", "n/a"),
        _category("band", "[0-10)", "[10-20)", "18-25", "65+"),
        Column(name="smoker", kind="boolean"),
        Column(name="joined", kind="date"),
        Column(name="title", kind="text"),
        Column(name="secret", kind="number", excluded=True),
    )
)
