"""What every table is made of. The tables themselves belong to the packages that query them."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import BigInteger, Dialect, Integer, MetaData, Row, Text, TypeDecorator

metadata = MetaData()

AnyRow = Row[*tuple[Any, ...]]

Id = Text().with_variant(Text(collation="C"), "postgresql")
"""Text that both databases compare and sort byte by byte."""

Serial = BigInteger().with_variant(Integer(), "sqlite")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Time(TypeDecorator[datetime]):
    """An aware time, stored as microseconds since 1970 so that no database setting can shift it."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else microseconds(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + value * _MICROSECOND


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def now() -> datetime:
    return datetime.now(UTC)
