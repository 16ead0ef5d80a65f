"""A private X display, with no window manager."""

import ctypes
import os
import shutil
import subprocess


class Display:
    def __init__(self, size, *options):
        for program in ("Xvfb", "xdotool"):
            assert shutil.which(program), f"window tests need {program}; the README says how to set it up"
        reader, writer = os.pipe()
        screen = f"{size[0]}x{size[1]}x24"
        # -r turns key repeat off, and -noreset keeps the server up between one client and the next.
        command = ["Xvfb", "-displayfd", str(writer), "-screen", "0", screen, "-nolisten", "tcp", "-noreset", "-r"]
        self._server = subprocess.Popen([*command, *options], pass_fds=[writer], stderr=subprocess.DEVNULL)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            number = pipe.readline().strip()
        assert number, "Xvfb did not start"
        self.name = f":{number}"

    def xdotool(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        environment = os.environ | {"DISPLAY": self.name, "LC_ALL": "C.UTF-8"}
        return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def ask_to_close(self, window):
        """Send what a window manager sends when the close button is clicked."""
        x11 = ctypes.CDLL("libX11.so.6")
        x11.XOpenDisplay.restype = ctypes.c_void_p
        display = ctypes.c_void_p(x11.XOpenDisplay(self.name.encode()))
        protocols, delete = (x11.XInternAtom(display, name, 0) for name in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW"))
        client_message = 33
        # An XClientMessageEvent: type, serial, send_event, display, window, message_type, format, data.
        event = (ctypes.c_long * 24)(client_message, 0, 0, 0, window, protocols, 32, delete)
        x11.XSendEvent(display, ctypes.c_ulong(window), 0, ctypes.c_long(0), event)
        x11.XCloseDisplay(display)

    def close(self):
        self._server.terminate()
        self._server.wait()
