using System;
using System.Threading.Tasks;

namespace Workloads;

/// <summary>
/// The line "COUNT" makes that many calls in which a caller allocates after the method that it awaited has finished, and
/// so on that method's stack. Only the callers allocate arrays.
/// </summary>
static class Awaits
{
    public static Func<string, string?> Start() => line =>
    {
        Task.Run(() => Outer(int.Parse(line))).Wait();
        return "done";
    };

    static async Task Outer(int count)
    {
        for (int index = 0; index < count; index++)
        {
            await Caller();
            Program.Sink = new int[2500];
        }
    }

    static async ValueTask Caller()
    {
        await Callee();
        Program.Sink = new byte[30_000];
    }

    static async Task Callee() => await Task.Yield();
}
