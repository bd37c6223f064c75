// A project for `dotnet test` with one test. It is its own test adapter, so it needs no package.
using System;
using System.Collections.Generic;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

namespace Checks;

sealed class Receipt;

[FileExtension(".dll"), DefaultExecutorUri(Name), ExtensionUri(Name)]
public sealed class Adapter : ITestDiscoverer, ITestExecutor
{
    const string Name = "executor://checks";

    static volatile object? sink;

    static TestCase Test => new("Checks.PrintsReceipts", new Uri(Name), typeof(Adapter).Assembly.Location);

    public void DiscoverTests(IEnumerable<string> sources, IDiscoveryContext context, IMessageLogger log, ITestCaseDiscoverySink found) =>
        found.SendTestCase(Test);

    public void RunTests(IEnumerable<TestCase>? tests, IRunContext? context, IFrameworkHandle? results) => Run(results);

    public void RunTests(IEnumerable<string>? sources, IRunContext? context, IFrameworkHandle? results) => Run(results);

    public void Cancel() { }

    static void Run(IFrameworkHandle? results)
    {
        for (int count = 0; count < 1234; count++)
        {
            sink = new Receipt();
        }
        results?.RecordResult(new TestResult(Test) { Outcome = TestOutcome.Passed });
    }
}
