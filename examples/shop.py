"""What the `with_*.py` examples share: a shop's tools, its customers' words, and a script for the chat model."""

from bethink.adapters.scripted import call

VISITS = [
    ("alice", "I moved to Cork last month for a new job."),
    ("alice", "Where do I live now?"),
    ("bob", "Where do I live now?"),
    ("carol", "Please refund my order A-1042."),
    ("dave", "I'd like a refund for order B-2077."),
]


def orders_get(order_id: str) -> str:
    """Looks up an order."""
    return f"Paid with pay_{order_id[-4:]}."


def payments_refund(payment_id: str) -> str:
    """Refunds the payment of an order."""
    return f"Refunded {payment_id}."


def home(request):
    return "You live in Cork." if "lives in Cork" in request.text else "I don't know where you live."


def refund(order):
    def report(request):
        known = "orders_get → payments_refund" in request.instructions
        return f"I have refunded {order}, {'by a procedure that I was told of' if known else 'working it out'}."

    return call("orders_get", order_id=order), call("payments_refund", payment_id=f"pay_{order[-4:]}"), report


SCRIPT = ["Congratulations on the new job!", home, home, *refund("A-1042"), *refund("B-2077")]
