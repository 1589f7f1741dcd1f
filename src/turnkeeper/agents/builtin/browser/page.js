// What the gateway asks of a page. These functions run in Playwright's server, where the page cannot change them.
({
  async passwords(page) {
    const inFrame = (frame) =>
      Promise.race([
        frame.locator("input[type=password i]").evaluateAll((inputs) => inputs.map((input) => input.value)),
        new Promise((resolve) => setTimeout(resolve, 3000, [])), // a frame that hangs is in no snapshot either
      ]).catch(() => []);
    const found = await Promise.all(page.frames().filter((frame) => frame.url()).map(inFrame));
    return found.flat().filter((value) => typeof value === "string");
  },

  // Passwords are collected on both sides of the snapshot, since the page may fill or clear a field meanwhile.
  async view(page) {
    const before = await this.passwords(page);
    // A frame that never loads is waited for until the timeout, and then left out. Only a huge page needs the second try.
    const take = (timeout) => page.ariaSnapshot({ mode: "ai", timeout });
    const snapshot = await take(3000).catch(() => take(30000));
    return {
      passwords: [...before, ...(await this.passwords(page))],
      snapshot,
      url: page.url(),
      base: String(await page.evaluate("document.baseURI").catch(() => page.url())),
      title: await page.title(),
      tabs: page.context().pages().map((tab) => tab.url()),
    };
  },

  // An element's address is that of its frame, which may be another site's than the page's.
  async elements(page, refs) {
    const found = [];
    for (const ref of refs) {
      const element = await page.getByRef(ref).elementHandle({ timeout: 2000 }).catch(() => null);
      const frame = element && ((await element.contentFrame()) ?? (await element.ownerFrame()));
      const kind = (it) => (it.localName === "select" ? "select" : it.getAttribute("type") || it.role || "");
      found.push(frame && { url: frame.url(), kind: String(await element.evaluate(kind)).toLowerCase() });
    }
    return found;
  },

  // Returns the page's address, or that of the frame which a key would go to.
  async address(page, ofFocus) {
    let frame = page.mainFrame();
    while (ofFocus) {
      const active = await frame.evaluateHandle(() => {
        let element = document.activeElement;
        while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
        return element;
      });
      const inner = await active.asElement()?.contentFrame();
      if (!inner) break;
      frame = inner;
    }
    return frame.url();
  },
})
