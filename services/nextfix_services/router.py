"""router: labels each window with the cluster of its nearest representative trajectory."""

from nextfix.blocks import Block
from nextfix.stages.route import Router, route
from nextfix_services.chain import Stage
from nextfix_services.kafka.service import Batch


class RouterStage(Stage):
    name = "router"

    def __init__(self, router: Router) -> None:
        self.router = router

    def process(self, batches: list[Batch], blocks: list[Block]) -> list[Block]:
        return route(self.router, blocks)
