"""The real `pypi-server`, on loopback."""

from contextlib import contextmanager

from tests.support.registry import serving


@contextmanager
def pypiserver(folder, program="pypi-server"):
    """Serve the files in `folder`, as they are at each request. Gives the index's URL."""

    def command(port):
        # Without --disable-fallback, an unknown project redirects to the public index.
        options = "--interface 127.0.0.1 --disable-fallback --backend simple-dir -a . -P ."
        return [program, "run", "--port", str(port), *options.split(), str(folder)]

    with serving(command) as port:
        yield f"http://127.0.0.1:{port}/simple/"
