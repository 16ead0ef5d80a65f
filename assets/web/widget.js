// The player in a notebook. anywidget carries the messages.
import { fontsLoaded, mount } from "./player.js";

export default {
  /** @param {{model: any, el: HTMLElement}} widget */
  async render({ model, el }) {
    const [view, hiding] = [Math.random(), document.createElement("style")];
    await fontsLoaded();
    const player = mount(el, (messages) => model.send({ view, messages }));
    /** @param {{view: number, frame: string}} reply */
    const receive = (reply) => {
      if (reply.view !== view) return;
      // The still picture is for a notebook that has no kernel.
      hiding.textContent = `.${CSS.escape(model.get("still"))} { display: none }`;
      el.append(hiding);
      player.receive(JSON.parse(reply.frame));
    };
    model.on("msg:custom", receive);
    return () => {
      model.off("msg:custom", receive);
      player.close();
      hiding.remove();
    };
  },
};
