from coarsefit.web.server import serve


def command(*, port: int = 8000, no_browser: bool = False) -> None:
    """Open the workshop and the analysis page in a browser. Only this machine can reach them.

    Parameters
    ----------
    port
        The port on 127.0.0.1. With 0, any free one.
    no_browser
        Print the address without opening it.
    """
    serve(port, open_browser=not no_browser)
