import asyncio

from app.core.batching import Batcher


def test_items_that_arrive_together_share_a_call_and_each_gets_its_own_outcome():
    sizes = []

    def halve(numbers):
        sizes.append(len(numbers))
        return [ValueError(number) if number % 2 else number // 2 for number in numbers]

    async def ask():
        batcher = Batcher(halve)
        asked = [asyncio.create_task(batcher.submit(number)) for number in range(100)]
        await asyncio.sleep(0)
        asked[0].cancel()
        return await asyncio.gather(*asked[1:], return_exceptions=True)

    outcomes = asyncio.run(ask())
    assert sizes == [64, 36]
    assert outcomes[1::2] == list(range(1, 50))
    assert [error.args[0] for error in outcomes[::2]] == list(range(1, 100, 2))


def test_a_failed_batch_spoils_no_later_one():
    async def ask():
        batcher = Batcher(lambda numbers: [1 / number for number in numbers])
        return [*await asyncio.gather(batcher.submit(0), return_exceptions=True), await batcher.submit(2)]

    failure, half = asyncio.run(ask())
    assert isinstance(failure, ZeroDivisionError)
    assert half == 0.5
