using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Workloads;

/// <summary>Runs one of the leaks or look-alikes a hundred times a second, beside 30 MB a second of garbage.</summary>
static class Growth
{
    sealed record Node(Node? Left, Node? Right);

    static readonly List<object> ballast = new();

    /// <param name="name">A method of <see cref="Leaks"/>, <see cref="QuietLeaks"/> or <see cref="LookAlikes"/>.</param>
    /// <param name="megabytes">How much of the heap to fill with small objects first.</param>
    public static Func<string, string?> Start(string name, double megabytes)
    {
        Fill(megabytes);
        var method = typeof(Leaks).GetMethod(name) ?? typeof(QuietLeaks).GetMethod(name) ?? typeof(LookAlikes).GetMethod(name);
        var step = method?.CreateDelegate<Action<long>>() ?? throw new ArgumentException($"no scenario is named {name}");
        Program.Repeat(100, count =>
        {
            step(count);
            MakeGarbage();
        });
        // A number adds that many megabytes, and any other line starts a background collection.
        return line =>
        {
            if (double.TryParse(line, out double more))
            {
                Fill(more);
                return "filled";
            }
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            return "collecting";
        };
    }

    static void Fill(double megabytes)
    {
        for (int count = 0; count < megabytes; count++)
        {
            ballast.Add(Tree(15));
        }
    }

    static Node? Branch(int depth) => depth == 0 ? null : Tree(depth);

    static Node Tree(int depth) => new(Branch(depth - 1), Branch(depth - 1));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeGarbage()
    {
        for (int count = 0; count < 300; count++)
        {
            Program.Sink = count % 3 == 0 ? new string('x', 400 + count) : new byte[800 + count];
        }
    }
}
