from maproom.games import presenter as p
from maproom.orders import changed
from maproom.v1.board_pb2 import Gauge, OrderRow, Scene


class FordPresenter(p.Presenter):
    hint = "Click an archer, then a rider."

    def unit_name(self, side, unit_id):
        return f"Archer {unit_id}"

    def scene(self, view, orders):
        scene = Scene(top_left=p.point(-2, -2), bottom_right=p.point(22, 4))
        for unit in view.units[0]:
            p.add_marker(scene, "own infantry", at=p.point(0, unit["id"]), unit=unit["id"])
        for rider in view.contacts[0]:
            p.add_marker(scene, "enemy infantry", at=p.point(rider["x"], 0), contact=rider["id"])
        return scene

    def unit_row(self, view, row, order):
        arrows = Gauge(label="arrows", value=view.units["ammo"][0, row])
        return OrderRow(type="archer", gauges=[arrows])

    def order_text(self, view, order):
        return f"shoot at {order.target}" if order.target else "hold"

    def reason(self, view, row, order):
        return "It is near." if order["target"] else "No rider is worth an arrow."

    def contact_detail(self, view, contact):
        return f"{contact['x']:.0f} from the ford"

    def objective_gauges(self, view):
        return []

    def event_text(self, side, event, contact_label):
        return f"{contact_label} fell."

    def order_from_click(self, view, row, order, click):
        return changed(order, action="shoot" if click.contact else "hold", target=click.contact)
