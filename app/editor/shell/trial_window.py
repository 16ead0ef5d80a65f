"""Run as a program: exits with status 0 if a window can be drawn here."""

import dearpygui.dearpygui as dpg

if __name__ == "__main__":
    dpg.create_context()
    dpg.create_viewport(title="Wiregrad", width=1, height=1, min_width=1, min_height=1, decorated=False)
    dpg.setup_dearpygui()
    dpg.show_viewport()
    dpg.render_dearpygui_frame()
    dpg.destroy_context()
