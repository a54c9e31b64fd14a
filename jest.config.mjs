const common = {
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2022" } }] },
  modulePathIgnorePatterns: ["<rootDir>/dist/"],
  moduleNameMapper: { "^pulumi-hetzner-k3s$": "<rootDir>/components/index.ts" },
};

const withTools = { ...common, globalSetup: "<rootDir>/test/lab/machine/set-up-tools.ts" };
const inLab = { ...common, globalSetup: "<rootDir>/test/lab/machine/set-up-lab.ts" };

export default {
  // A lab test waits for hosts to boot. Each of its waits has a deadline of its own.
  testTimeout: 900_000,
  ...(process.env.SKIPPED_LOG && { reporters: ["default", "<rootDir>/test/skipped.mjs"] }),
  collectCoverageFrom: ["components/**/*.ts"],
  coverageProvider: "v8",
  coverageReporters: ["text-summary", "html"],
  projects: [
    {
      ...withTools,
      displayName: "unit",
      testMatch: ["<rootDir>/test/**/*.test.ts"],
      testPathIgnorePatterns: ["/test/e2e/", "/test/shell/"],
    },
    { ...withTools, displayName: "shell", testMatch: ["<rootDir>/test/shell/*.test.ts"] },
    { ...inLab, displayName: "lab", testMatch: ["<rootDir>/test/e2e/*.test.ts"] },
    { ...inLab, displayName: "usage", testMatch: ["<rootDir>/test/e2e/usage/*.test.ts"] },
    { ...inLab, displayName: "upgrade", testMatch: ["<rootDir>/test/e2e/upgrade/*.test.ts"] },
    { ...inLab, displayName: "recovery", testMatch: ["<rootDir>/test/e2e/recovery/*.test.ts"] },
    { ...inLab, displayName: "autoscale", testMatch: ["<rootDir>/test/e2e/autoscale/*.test.ts"] },
    { ...inLab, displayName: "access", testMatch: ["<rootDir>/test/e2e/access/*.test.ts"] },
    { ...inLab, displayName: "rotation", testMatch: ["<rootDir>/test/e2e/rotation/*.test.ts"] },
    { ...inLab, displayName: "faults", testMatch: ["<rootDir>/test/e2e/faults/*.test.ts"] },
    {
      ...common,
      globalSetup: "<rootDir>/test/lab/machine/set-up-vm.ts",
      displayName: "vm",
      testMatch: ["<rootDir>/test/e2e/vm/*.test.ts"],
    },
  ],
};
