// Loads a screen's module when it is first shown.

const SHOW = {
  schedules: async () => (await import("./schedules.js")).showSchedules,
  jobs: async () => (await import("./jobs.js")).showJobs,
  notes: async () => (await import("./notes.js")).showNotes,
  skills: async () => (await import("./skills.js")).showSkills,
  servers: async () => (await import("./servers.js")).showServers,
  people: async () => (await import("./people.js")).showPeople,
  cost: async () => (await import("./cost.js")).showCost,
};

export async function showScreen(view, name) {
  const show = await SHOW[name]();
  if (!view.signal.aborted) show(view);
}
