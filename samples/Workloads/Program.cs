// Programs whose allocations are known, for Cinder's tests and benchmarks.
//
//   dotnet Workloads.dll SCENARIO [NUMBER]
//
// Each prints "ready" and runs until its input ends or says "exit". "crash" ends it with an unhandled exception,
// "fail" with exit code 7, "pid" gets its process id, and "child" runs another copy to its end.
using System;
using System.Diagnostics;
using System.Threading;

namespace Workloads;

static class Program
{
    /// <summary>Storing an object here keeps the compiler from allocating it on the stack, or not at all.</summary>
    public static volatile object? Sink;

    static void Main(string[] args)
    {
        double number = args.Length > 1 && double.TryParse(args[1], out double given) ? given : 0;
        Func<string, string?> command = args[0] switch
        {
            "idle" => _ => null,
            "shares" => Shares.Start(number),
            "dynamic" => Dynamic.Start(),
            "fates" => Fates.Start(),
            "orders" => Orders.Start(),
            "bursts" => Bursts.Start(),
            "awaits" => Awaits.Start(),
            "oddities" => Oddities.Start(),
            "work" => Work.Start(number),
            var name => Growth.Start(name, number),
        };
        Console.WriteLine("ready");
        while (Console.ReadLine() is { } line && line != "exit")
        {
            if (line == "fail")
            {
                Environment.Exit(7);
            }
            Console.WriteLine(line switch
            {
                "crash" => throw new InvalidOperationException("asked to crash"),
                "pid" => Environment.ProcessId.ToString(),
                "child" => RunChild(),
                _ => command(line),
            });
        }
    }

    static string RunChild()
    {
        var start = new ProcessStartInfo(Environment.ProcessPath!, [typeof(Program).Assembly.Location, "idle"]);
        (start.RedirectStandardInput, start.RedirectStandardOutput) = (true, true);
        using var child = Process.Start(start)!;
        child.StandardInput.Close();
        return child.StandardOutput.ReadToEnd().Trim();
    }

    /// <summary>Calls <paramref name="step"/> with 0, 1, 2 and so on, so many times a second, on a thread of its own.</summary>
    public static void Repeat(double perSecond, Action<long> step)
    {
        new Thread(() =>
        {
            var clock = Stopwatch.StartNew();
            for (long count = 0; ; count++)
            {
                while (count > clock.Elapsed.TotalSeconds * perSecond)
                {
                    Thread.Sleep(2);
                }
                step(count);
            }
        })
        { IsBackground = true }.Start();
    }
}
