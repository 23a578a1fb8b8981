"""A shopping cart. 购物车。"""

from money import percent_of

COUPONS = {"WELCOME": 10, "SPRING": 15}


class Cart:
    def __init__(self, coupon=None):
        self.coupon = coupon
        self.lines = []

    def add(self, name, cents, quantity=1):
        self.lines.append((name, cents, quantity))

    def subtotal(self):
        return sum(cents * quantity for _, cents, quantity in self.lines)

    def total(self):
        discount = COUPONS.get(self.coupon, 0)
        return percent_of(self.subtotal(), 100 - discount)
