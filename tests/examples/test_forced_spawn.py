import re

from support import METHOD, WINDOWS, ExampleTest, environment, main


class ForcedSpawn(ExampleTest):
    NAME = "forced-spawn"

    def check_steps(self, method, chooser, **options):
        out, err = self.run_example(**options)
        steps = re.split(r"^\d\. .*\n", out.decode(), flags=re.MULTILINE)[1:]
        choice, library, fork_job, forced, portable_job, with_global, record = (
            step.strip() for step in steps
        )

        self.assertEqual(choice == "", method == "fork", choice)
        self.assertRegex(library, r"(?s)set: .*metrics\.c.*override: .*metrics\.c.*answers 42")
        if method == "fork":
            self.assertEqual(fork_job, "result: 49")
        else:
            self.assertRegex(fork_job, rf"(?s)ForkJob\.transform.*\b{method}\b.*{chooser}")
        self.assertRegex(forced, r"(?s)run_fork_job.*ForkJob\.transform.*spawn.*app\.c")
        self.assertEqual(portable_job, "result: 49")
        self.assertEqual(with_global.split(), ["result:", "149"] * 2)
        self.assertEqual(len(re.findall(r"WARNING.*metrics\.c.*app\.c.*undone", err)), 1, err)
        self.assertRegex(record, r"procstart_init\(\) at .*metrics\.c.*undone")
        self.assertRegex(record, rf"(?s)\b{method}\b.*{chooser}.*metrics\.c")

    def test_the_choice_of_the_application_outlasts_the_library(self):
        method, chooser = ("spawn", "default") if WINDOWS else ("fork", r"app\.c")
        self.check_steps(method, chooser, env=environment(PROCSTART_METHOD=None))

    def test_the_choice_of_the_operator_is_named_with_the_value(self):
        self.check_steps(METHOD, "PROCSTART_METHOD")


if __name__ == "__main__":
    main()
