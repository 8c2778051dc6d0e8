from designer.plugins import Parameter, Template


def build_board(gpus):
    return {
        "name": "Acme board",
        "components": [{"id": "gpu", "part": "acme-x1", "count": gpus}],
        "wiring": [{"pattern": "mesh", "sources": "gpu", "type": "acme-link"}],
    }


GPUS = Parameter("gpus", "int", 4, "GPUs on the board.", minimum=2, maximum=8)
BOARD = Template("acme-board", "Acme board", "X1 GPUs in a mesh.", "Server", build_board, (GPUS,))
